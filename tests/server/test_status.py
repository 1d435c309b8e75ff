"""`upwell status`."""

import json
import re
import subprocess
from contextlib import closing

import pytest

import upwell
from support.console import BAD_SALE, SALE, SHOP, serving
from support.server import Server
from support.sessions import connect


def status(location, *arguments, code=0):
    done = subprocess.run(["upwell", "status", location, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == code, done.stderr
    return done


def cells(output, name):
    [row] = [line for line in output.splitlines() if line.startswith(f"│ {name} ")]
    return [cell.strip() for cell in row.strip("│").split("│")]


def test_it_shows_each_views_freshness(lake, tmp_path):
    lake.execute(f"{SHOP}; {SALE}; REFRESH MATERIALIZED VIEW by_item; ALTER MATERIALIZED VIEW overall SUSPEND")
    lake.execute("CREATE TABLE views (n INT)")
    output = status(tmp_path / "lake").stdout
    assert output.startswith("No server is running")
    *by_item, last_refresh = cells(output, "by_item")
    assert by_item == ["by_item", "FRESH", "", "REFRESH MANUAL", "2"]
    assert re.fullmatch(r"[\d-]{10} [\d:]{8} INCREMENTAL", last_refresh)
    _, state, stale_for, *_ = cells(output, "overall")
    assert state == "STALE, suspended"
    assert re.fullmatch(r"\d\d:\d\d:\d\d", stale_for)


def test_it_shows_why_a_view_failed(lake, tmp_path):
    lake.execute(f"{SHOP}; {BAD_SALE}")
    with pytest.raises(upwell.Error):
        lake.execute("REFRESH MATERIALIZED VIEW by_item")
    output = status(tmp_path / "lake").stdout
    assert cells(output, "by_item")[1] == "FAILED"
    assert re.search(r"^by_item: .*plenty", output, re.MULTILINE)


def test_programs_get_only_rows_on_standard_output(lake, tmp_path):
    lake.execute(SHOP)
    done = status(tmp_path / "lake", "--format", "json")
    views = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(view["name"], view["state"], view["rows"]) for view in views] == [
        ("by_item", "FRESH", 2),
        ("overall", "FRESH", 1),
    ]
    assert done.stderr.startswith("No server is running")


def test_it_counts_the_servers_that_are_alive(tmp_path):
    def headline():
        return status(tmp_path / "lake").stdout.splitlines()[0]

    with serving(tmp_path, SHOP), closing(Server(tmp_path / "lake", tmp_path / "second")) as second:
        assert headline().endswith(", with 1 more on standby.")
        second.kill()
        assert re.fullmatch(r"A server has been running since [\d :+-]+\.", headline())
    assert headline().startswith("No server is running")


def test_a_new_lake_has_no_views(lake, tmp_path):
    assert status(tmp_path / "lake").stdout.endswith("The lake has no materialized views.\n")


def test_it_creates_no_lake(tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("absent", "empty"):
        assert "there is no lake at" in status(tmp_path / name, code=1).stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["empty"]


def test_a_lake_on_s3(bucket):
    assert "there is no lake at" in status(f"{bucket}/lake", code=1).stderr
    with connect(f"{bucket}/lake") as lake:
        lake.execute(SHOP)
    assert cells(status(f"{bucket}/lake").stdout, "overall")[1] == "FRESH"
