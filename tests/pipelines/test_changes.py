"""AUTO CDC."""

import random

import pytest

FLOW = """
    dlt.create_streaming_table("people")
    dlt.apply_changes("people", "events", ["id"], F.col("seq"), apply_as_deletes=F.expr("op = 'd'"),
                      except_column_list=["op", "seq"], {})
"""


@pytest.fixture
def events(lake):
    lake.execute("CREATE TABLE events (id INT, city STRING, visits INT, op STRING, seq INT)")

    def add(*rows):
        lake.begin()
        lake.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
        lake.commit()

    return add


def replay(events, tracked, ignores_nulls):
    """The versions that applying the events one by one, in order, gives."""
    versions, current = [], {}
    for key, city, visits, op, seq in sorted(set(events), key=lambda event: event[-1]):
        old = current.pop(key, None)
        new = {"id": key, "city": city, "visits": visits, "start": seq, "end": None}
        if old and ignores_nulls:
            new |= {name: old[name] for name in ("city", "visits") if new[name] is None}
        if op != "d" and old and all(old[name] == new[name] for name in tracked):
            old |= {"city": new["city"], "visits": new["visits"]}
            current[key] = old
            continue
        if old:
            old["end"] = seq
        if op != "d":
            versions.append(current.setdefault(key, new))
    return [tuple(version.values()) for version in versions]


@pytest.mark.parametrize(
    ("options", "tracked"),
    [
        ("stored_as_scd_type=1", None),
        ("ignore_null_updates=True", None),
        ("stored_as_scd_type='2'", ["city", "visits"]),
        ("stored_as_scd_type=2, track_history_except_column_list=['visits']", ["city"]),
        ("stored_as_scd_type=2, track_history_column_list=['CITY'], ignore_null_updates=True", ["city"]),
    ],
)
def test_shuffled_and_repeated_events_equal_a_replay_in_order(pipeline, events, options, tracked):
    chance = random.Random(options)
    pick = chance.choice
    log = [(pick(range(8)), pick(["x", "y", None]), pick([1, 2, None]), pick("uuud"), seq) for seq in range(80)]
    log += chance.sample(log, 10)
    chance.shuffle(log)
    pipeline.write(FLOW.format(options))
    for end in (30, 60, 90):
        events(*log[end - 30 : end])
        pipeline.run()
        expected = replay(log[:end], tracked or [], "ignore_null" in options)
        if tracked is None:
            expected = [version[:3] for version in expected if version[-1] is None]
        assert sorted(pipeline.rows("FROM people"), key=repr) == sorted(expected, key=repr)
    assert pipeline.modes() == {"people": "INCREMENTAL"}


def test_a_truncate_removes_what_came_before_it(pipeline, events):
    pipeline.write(FLOW.format("apply_as_truncates=\"op = 't'\""))
    events((1, "x", 1, "u", 1), (None, None, None, "t", 3), (2, "y", 1, "u", 4))
    pipeline.run()
    events((3, "z", 1, "u", 2))
    pipeline.run()
    assert pipeline.rows("FROM people") == [(2, "y", 1)]


def test_an_event_needs_its_place_in_the_sequence(pipeline, events):
    pipeline.write(FLOW.format(""))
    events((1, "x", 1, "u", None))
    assert "sequence" in pipeline.fail()


def test_two_flows_and_expectations_on_their_events(pipeline, events):
    pipeline.lake.execute("CREATE TABLE snapshot AS SELECT 1 AS id, 'old' AS city UNION ALL SELECT 2, 'kept'")
    pipeline.write("""
        dp.create_streaming_table("people", expect_all_or_drop={"has_city": "city IS NOT NULL"})
        dp.create_auto_cdc_flow("people", "snapshot", ["id"], F.lit(0), name="start", once=True)
        dp.create_auto_cdc_flow("people", "events", ["id"], "seq", column_list=["id", "city"])
    """)
    events((1, "new", 1, "u", 1), (2, None, 1, "u", 2))
    pipeline.run()
    assert pipeline.rows("FROM people") == [(1, "new"), (2, "kept")]
    assert pipeline.tallies() == [("people", "has_city", 3, 1)]
