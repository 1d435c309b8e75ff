"""/metrics, as Prometheus's own parser reads it, and /healthz."""

from contextlib import closing

from support.console import BAD_SALE, SALE, SHOP, Client, serving
from support.server import Server, wait_until


def test_gauges_follow_the_views(tmp_path):
    with serving(tmp_path, SHOP) as server:
        client = Client(server, "upwell")
        metrics, view = client.metrics(), client.views()["by_item"]
        assert {key[0]: value for key, value in metrics.items() if key[1:] == ("by_item",)} == {
            "upwell_view_rows": 2,
            "upwell_view_staleness_seconds": 0,
            "upwell_view_failed": 0,
            "upwell_view_suspended": 0,
            "upwell_view_last_refresh_timestamp_seconds": view["last_refresh_at"] / 1000,
            "upwell_view_last_refresh_duration_seconds": view["last_refresh_ms"] / 1000,
        }
        client.sql(f"{BAD_SALE}; ALTER MATERIALIZED VIEW overall SUSPEND")
        assert client.post("/api/action", name="by_item", action="refresh").status == 400
        metrics = client.metrics()
        assert (metrics["upwell_view_failed", "by_item"], metrics["upwell_view_suspended", "overall"]) == (1, 1)
        wait_until(lambda: client.metrics()["upwell_view_staleness_seconds", "overall"] > 0)


def test_counters_follow_scheduled_refreshes(tmp_path):
    with serving(tmp_path, SHOP + "; ALTER MATERIALIZED VIEW by_item TRIGGER ON UPDATE") as server:
        client = Client(server, "upwell")
        client.sql(SALE)
        wait_until(lambda: client.metrics().get(("upwell_refreshes_total", "by_item", "INCREMENTAL")) == 1)
        refresh = client.get("/api/view", name="by_item").value["history"][-1]
        assert client.metrics()["upwell_refresh_rows_read_total", "by_item"] == refresh["rows_read"]
        assert client.metrics()["upwell_refresh_seconds_total", "by_item"] > 0
        client.sql(BAD_SALE)
        wait_until(lambda: client.metrics().get(("upwell_refreshes_total", "by_item", "FAILED")))


def test_labels_are_escaped(tmp_path):
    name = '"a\\n""} 1\nupwell_forged{é"'
    with serving(tmp_path, f"{SHOP}; CREATE MATERIALIZED VIEW {name} AS FROM sale") as server:
        metrics = Client(server, "reader").metrics()
    assert metrics["upwell_view_rows", name] == 3
    assert not any("forged" in key[0] for key in metrics)


def test_a_second_server_is_healthy_and_says_that_it_stands_by(tmp_path):
    with serving(tmp_path, SHOP) as first, closing(Server(tmp_path / "lake", tmp_path / "second")) as second:
        wait_until(lambda: "runs the schedules" in first.log() and "stands by" in second.log())
        for server, is_active in ((first, 1), (second, 0)):
            assert Client(server, "reader").metrics()[("upwell_scheduler_active",)] == is_active
            assert Client(server).get("/healthz").text == "ok\n"


def test_health_follows_whether_the_lake_can_be_used(tmp_path):
    with serving(tmp_path, SHOP) as server:
        client = Client(server)
        assert client.request("HEAD", "/healthz", headers={"Host": "balancer.test"}).status == 200
        signs = tmp_path / "lake" / "_catalog" / "servers"
        signs.rename(tmp_path / "signs")
        signs.touch()
        wait_until(lambda: client.get("/healthz").status == 503)
        signs.unlink()
        (tmp_path / "signs").rename(signs)
        wait_until(lambda: client.get("/healthz").status == 200)
