"""Imports PySpark's client without pandas, which takes as long as all the rest and which few programs use."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# The client asks pyspark.testing whether pandas is installed.
_NAMES = ("pandas", "pandas.api", "pandas.api.types", "pyspark.testing", "pyspark.testing.utils")


class _StandIn(ModuleType):
    """What the client knows as pandas. Once the client is imported, any use of it imports the real one."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is not self:
            return getattr(import_module(self.__name__), name)
        if name[0].isupper():
            return object  # in an annotation
        return lambda *arguments: getattr(self, name)(*arguments)


def import_client() -> None:
    if any(name in sys.modules for name in _NAMES):
        return
    # Each module of the client checks the versions of pandas and others by importing them. Ours are pinned.
    vars(import_module("pyspark.sql.connect.utils"))["check_dependencies"] = lambda _: None
    import_module("pyarrow")
    sys.modules.update({name: _StandIn(name) for name in _NAMES})
    try:
        import_module("pyspark.sql.connect.session")
    finally:
        for name in _NAMES:
            del sys.modules[name]
