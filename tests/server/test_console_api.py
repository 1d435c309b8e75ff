"""What the page is told of views, what its buttons do, and the SQL box."""

import json
import shutil

import pytest

from support.console import BAD_SALE, SALE, SHOP, Client, serving
from support.server import wait_until
from support.sessions import detail

pytestmark = pytest.mark.xdist_group("console_api")


@pytest.fixture
def client(tmp_path):
    with serving(tmp_path, SHOP) as server:
        yield Client(server, "upwell")


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    """For tests that leave the shop as it is."""
    with serving(tmp_path_factory.mktemp("box"), SHOP) as server:
        yield Client(server, "upwell")


def states(client):
    return {name: view["state"] for name, view in client.views().items()}


def act(client, name, action):
    assert client.post("/api/action", name=name, action=action).value == {}


def test_a_refresh_makes_a_stale_chain_fresh(client):
    assert {name: view["sources"] for name, view in client.views().items()} == {
        "by_item": ["sale"],
        "overall": ["by_item"],
    }
    client.sql(SALE)
    assert states(client) == {"by_item": "STALE", "overall": "STALE"}
    act(client, "overall", "refresh")
    assert states(client) == {"by_item": "FRESH", "overall": "FRESH"}
    assert client.sql("FROM overall")["rows"] == [["19"]]


def test_history_says_why_a_refresh_was_full_or_failed(client):
    client.sql(SALE)
    act(client, "by_item", "refresh")
    act(client, "by_item", "refresh_full")
    client.sql(BAD_SALE)
    assert "plenty" in client.post("/api/action", name="by_item", action="refresh").error(400)
    first, incremental, full, failed = client.get("/api/view", name="by_item").value["history"]
    assert [each["refresh_mode"] for each in (first, incremental, full)] == ["FULL", "INCREMENTAL", "FULL"]
    assert first["reason"] and full["reason"] and first["reason"] != full["reason"]
    assert "plenty" in failed["error"]
    view = client.views()["by_item"]
    assert (view["state"], view["last_error"]) == ("FAILED", failed["error"])


def test_history_is_the_newest_hundred(client):
    client.sql("REFRESH MATERIALIZED VIEW by_item FULL;" * 100 + SALE + "; REFRESH MATERIALIZED VIEW by_item")
    history = client.get("/api/view", name="by_item").value["history"]
    assert [each["refresh_mode"] for each in history] == ["FULL"] * 99 + ["INCREMENTAL"]


def test_a_running_refresh_is_shown_and_outlasts_its_request(client):
    client.sql("""
        CREATE TABLE size AS SELECT 1::BIGINT AS n;
        CREATE MATERIALIZED VIEW slow REFRESH POLICY FULL AS
        SELECT count(*) AS n FROM size, range(n) WHERE hash(range) = 1;
        UPDATE size SET n = 1_000_000_000_000_000
    """)
    connection = client.send("POST", "/api/action", json.dumps({"name": "slow", "action": "refresh"}))
    wait_until(lambda: states(client)["slow"] == "RUNNING")
    connection.close()

    def newest():
        return client.get("/api/view", name="slow").value["history"][-1]

    so_far_ms = newest()["duration_ms"]
    wait_until(lambda: newest()["duration_ms"] > so_far_ms + 300)
    assert newest()["state"] == "RUNNING"


def test_a_damaged_view_does_not_spoil_the_list(tmp_path, lake):
    lake.execute(SHOP)
    shutil.rmtree(detail(lake, "overall")["location"])
    with serving(tmp_path, "SELECT 1") as server:
        client = Client(server, "reader")
        assert states(client) == {"by_item": "FRESH", "overall": "FAILED"}
        assert client.metrics()["upwell_view_failed", "overall"] == 1


def test_suspend_and_resume(client):
    client.sql("ALTER MATERIALIZED VIEW by_item TRIGGER ON UPDATE")
    for action, is_suspended in (("suspend", True), ("suspend", True), ("resume", False)):
        act(client, "by_item", action)
        assert client.views()["by_item"]["is_suspended"] is is_suspended


def test_sources_are_found_through_plain_views(client):
    client.sql("CREATE VIEW tea AS FROM sale WHERE item = 'tea'; CREATE MATERIALIZED VIEW cups AS FROM tea")
    assert client.views()["cups"]["sources"] == ["sale"]


def test_a_name_is_only_a_name(client):
    client.sql("CREATE SCHEMA other")
    for name in ('"x\'); DROP TABLE sale; --"', '"a""b{}`c`"', 'other."é.ü"', '"select"'):
        client.sql(f"CREATE MATERIALIZED VIEW {name} AS FROM sale")
        act(client, name, "refresh_full")
        act(client, name, "suspend")
        assert client.views()[name]["is_suspended"]
        assert len(client.get("/api/view", name=name).value["history"]) == 2
        assert "sale" in client.get("/api/plan", name=name).value["plan"]


@pytest.mark.parametrize(
    ("name", "action", "message"),
    [
        ("absent", "refresh", "absent does not exist"),
        ("by_item FULL", "refresh", "does not exist"),
        ("sale", "refresh", "sale is not a materialized view"),
        ("by_item", "drop", "and not 'drop'"),
    ],
)
def test_a_bad_action_gets_a_clear_error(box, name, action, message):
    assert message in box.post("/api/action", name=name, action=action).error(400)


def test_values_come_as_exact_text(box):
    result = box.sql("SELECT 9007199254740993 AS n, NULL AS n, 'NULL' AS t, [1, NULL] AS l, '\\xFF'::BLOB AS b -- end")
    assert [column["name"] for column in result["columns"]] == ["n", "n", "t", "l", "b"]
    assert result["rows"] == [["9007199254740993", None, "NULL", "[1, NULL]", "\\xFF"]]


def test_a_script_keeps_its_settings_and_shows_its_last_result(box):
    script = "SET TimeZone = 'Asia/Tokyo'; SELECT 1; SELECT TIMESTAMPTZ '2020-01-01 00:00:00+00'"
    assert box.sql(script)["rows"] == [["2020-01-01 09:00:00+09"]]


def test_a_script_stops_at_its_first_error(client):
    assert "in statement 2 of 3" in client.post("/api/sql", sql=f"{SALE}; FROM absent; {SALE}").error(400)
    assert client.sql("DELETE FROM sale")["changed_rows"] == 4


def test_an_open_transaction_is_rolled_back(box):
    assert "must end with COMMIT" in box.post("/api/sql", sql=f"BEGIN; {SALE}").error(400)
    assert box.sql("SELECT count(*) FROM sale")["rows"] == [["3"]]


def test_an_empty_script_is_an_error(box):
    assert "no statement" in box.post("/api/sql", sql="; -- nothing").error(400)


@pytest.mark.parametrize(
    ("query", "rows", "has_more"),
    [
        ("FROM range(1000)", 1000, False),
        ("FROM range(1001)", 1000, True),
        (
            "SELECT CASE WHEN range < 5_000_000 THEN range ELSE error('read too far') END FROM range(6_000_000)",
            1000,
            True,
        ),
        ("FROM range(5000) LIMIT 2000", 1000, True),
        ("FROM range(5000) LIMIT 3", 3, False),
        ("FROM range(5000) OFFSET 4998", 2, False),
        ("SHOW MATERIALIZED VIEWS", 2, False),
        ("DESCRIBE sale", 2, False),
        ("PIVOT sale ON item USING count(*)", 3, False),
        ("SELECT repeat('x', 10_000) FROM range(1000)", 420, True),
    ],
)
def test_a_result_is_bounded(box, query, rows, has_more):
    result = box.sql(query)
    assert (len(result["rows"]), result["has_more"]) == (rows, has_more)


def test_the_bound_is_only_on_what_is_shown(client):
    client.sql("CREATE TABLE many AS FROM range(2000); INSERT INTO many FROM range(2000)")
    assert client.sql("SELECT count(*) FROM many")["rows"] == [["4000"]]
    summary = client.sql("SUMMARIZE FROM many")
    assert summary["rows"][0][[column["name"] for column in summary["columns"]].index("count")] == "4000"


def test_a_long_value_is_cut_between_characters(box):
    assert box.sql("SELECT repeat('€', 5000)")["rows"] == [["€" * 3333 + "…"]]
