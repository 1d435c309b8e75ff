"""Under random writes, the changes of each version lead from the one before to it, and `deltalake` reads the same."""

import random
from collections import Counter

import deltalake
import pyarrow
import pytest

from support.sessions import connect, connect_duckdb, detail

CHANGES = "SELECT _commit_version::BIGINT, _change_type, id, p, v FROM"
SIGNS = {"insert": 1, "update_postimage": 1, "delete": -1, "update_preimage": -1}


def random_write(chance, version):
    low, step = chance.randrange(9000), chance.choice([1, 3, 500])
    some = f"id BETWEEN {low} AND {low + chance.choice([0, 10, 5000])} AND id % {step} = 0"
    fresh = f"SELECT id, id % 2 AS p, 'new' AS v FROM range({low}, {low + 30}) r(id)"
    return chance.choice(
        [
            f"UPDATE t SET v = v || 'x' WHERE {some}",
            f"UPDATE t SET p = 1 - p, v = if(id % 2 = 0, NULL, v) WHERE {some}",
            f"UPDATE t SET v = v WHERE {some}",
            f"DELETE FROM t WHERE {some}",
            f"INSERT INTO t {fresh} ANTI JOIN t USING (id)",
            f"MERGE INTO t USING ({fresh}) s USING (id) WHEN MATCHED AND s.id % 3 = 0 THEN DELETE "
            "WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
            "INSERT OVERWRITE t FROM t WHERE id % 1000 <> 7",
            f"RESTORE TABLE t TO VERSION AS OF {chance.randint(0, version)}",
            "OPTIMIZE t",
        ]
    )


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (p)", "CLUSTER BY (v, id)"])
def test_changes_lead_from_each_version_to_the_next(lake, tmp_path, key, layout):
    chance = random.Random(key + layout)
    lake.execute(
        f"CREATE TABLE t (id BIGINT {key}, p BIGINT, v STRING) {layout} "
        "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
    )
    lake.execute("INSERT INTO t SELECT id, id % 2, 'v' FROM range(9000) r(id)")
    for _ in range(25):
        lake.execute(random_write(chance, detail(lake, "t")["version"]).replace("AS OF 0", "AS OF 1"))

    with connect(tmp_path / "lake") as fresh:
        changes = fresh.execute(f"{CHANGES} table_changes('t', 0)").fetchall()
        rows = Counter()
        for version in range(detail(fresh, "t")["version"] + 1):
            own = [change[1:] for change in changes if change[0] == version]
            for kind, *row in own:
                rows[tuple(row)] += SIGNS[kind]
            assert rows == Counter(fresh.execute("FROM t VERSION AS OF ?", [version]).fetchall())
            ids = {kind: {row[1] for row in own if row[0] == kind} for kind in SIGNS}
            assert len({row[1:] for row in own}) == len(own)
            assert ids["update_preimage"] == ids["update_postimage"]
            assert not (ids["insert"] & ids["delete"] if key else ids["update_preimage"])

    feed = pyarrow.table(deltalake.DeltaTable(detail(lake, "t")["location"]).load_cdf(starting_version=0).read_all())
    with connect_duckdb() as oracle:
        assert Counter(oracle.register("feed", feed).execute(f"{CHANGES} feed").fetchall()) == Counter(changes)
