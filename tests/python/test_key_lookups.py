"""A statement that gives a whole primary key comes to use its index, and gives the same rows as a scan."""

import random

import pytest

ROWS = 30_000


def uses_index(lake, condition):
    return "by index" in lake.execute(f"EXPLAIN ANALYZE FROM t WHERE {condition}").fetchone()[1]


@pytest.mark.parametrize(
    ("columns", "condition"),
    [("id", "id = {0}"), ("name", "name = md5('{0}')"), ("id, part", "part = {0} % 2 AND id = {0}")],
)
def test_reads_and_writes_by_key(lake, columns, condition):
    lake.execute(f"""
        CREATE TABLE t (id INT, name STRING, part INT, amounts INT[], PRIMARY KEY ({columns})) PARTITIONED BY (part);
        INSERT INTO t SELECT i, md5(i::STRING), i % 2, [i] FROM range({ROWS}) r(i);
        ALTER TABLE t ADD COLUMN note STRING""")
    expected = {key: [key] for key in range(ROWS)}
    choose = random.Random(1)
    for step in range(120):
        key = choose.randrange(40) * 1000
        where = condition.format(key)
        if step % 30 == 10:
            lake.execute("BEGIN")
        if step % 3 == 0:
            lake.execute(f"DELETE FROM t WHERE {where} AND amounts[1] >= 0")
            if expected.get(key, [-1])[0] >= 0:
                del expected[key]
        elif step % 3 == 1:
            lake.execute(f"UPDATE t SET amounts = amounts || [{step}] WHERE {where}")
            expected.get(key, []).append(step)
        else:
            lake.execute(f"INSERT OR REPLACE INTO t VALUES ({key}, md5('{key}'), {key} % 2, [-1], NULL)")
            expected[key] = [-1]
        found = lake.execute(f"SELECT amounts, part, note FROM t WHERE {where}").fetchall()
        assert found == ([(expected[key], key % 2, None)] if key in expected else [])
        if step % 30 == 20:
            lake.execute("COMMIT")
    assert dict(lake.execute("SELECT id, amounts FROM t").fetchall()) == expected
    assert uses_index(lake, condition.format(2))
    assert lake.execute(f"SELECT amounts FROM t VERSION AS OF 1 WHERE {condition.format(0)}").fetchall() == [([0],)]


def test_one_look_up_builds_no_index(lake):
    lake.execute("CREATE TABLE t (id BIGINT PRIMARY KEY); INSERT INTO t FROM range(1000000)")
    assert not uses_index(lake, "id = 5")
    assert any(uses_index(lake, "id = 5") for _ in range(100))
    assert not uses_index(lake, "id >= 5")
