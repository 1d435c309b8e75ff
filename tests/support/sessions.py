"""Connections to Upwell, and to the two peers that its answers are held against."""

import deltalake
import duckdb
import pyarrow

import upwell


def connect(folder):
    """Without query rewrite, which would hold a view against itself."""
    lake = upwell.connect(folder)
    lake.execute("SET TimeZone = 'UTC'; SET autoinstall_known_extensions = false; DISABLE REWRITE")
    return lake


def rows_with_rewrite(lake, query):
    try:
        return lake.execute("ENABLE REWRITE").execute(query).fetchall()
    finally:
        lake.execute("DISABLE REWRITE")


def connect_duckdb():
    oracle = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    # In 1.5.1 that pass loses rows under ORDER BY ... OFFSET after deletes.
    oracle.execute("SET TimeZone = 'UTC'; SET disabled_optimizers = 'row_group_pruner'")
    return oracle


def records(connection, sql):
    cursor = connection.execute(sql)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def detail(connection, table):
    return records(connection, f"DESCRIBE DETAIL {table}")[0]


def read_with_deltalake(folder):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(folder))
    # With several partitions, deltalake 1.5 can apply a deletion vector to the wrong rows.
    query.execute("SET datafusion.execution.target_partitions = 1").read_all()
    return python_rows(pyarrow.table(query.execute("SELECT * FROM t").read_all()))


def python_rows(arrow_table):
    """DuckDB converts the values, so that they have the types that Upwell's have."""
    with connect_duckdb() as oracle:
        return oracle.from_arrow(arrow_table).fetchall()


def forge(file, content):
    """Gives a data file other content, and takes the checksums out of its table's log so that this is believed."""
    file.write_bytes(content)
    for entry in file.parent.glob("_delta_log/*.json"):
        entry.write_text(entry.read_text().replace("upwell.checksum", "forged"))
