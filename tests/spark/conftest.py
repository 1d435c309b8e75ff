import pytest

from support.sessions import connect
from support.translation import Comparison, LakeHost
from upwell.spark import make_session


@pytest.fixture(scope="module")
def comparison(request, spark_process, tmp_path_factory):
    """Over the module's `TABLES`. Mark the module with `xdist_group("spark")`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UPWELL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        with connect(tmp_path_factory.mktemp("lake")) as lake:
            yield Comparison(spark_process, lake, request.module.TABLES)


@pytest.fixture
def session(lake):
    return make_session(LakeHost(lake))
