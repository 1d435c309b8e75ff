"""Writes `tpch` or `tpcds` query texts, or `data` for TPC-DS, to a folder: generate.py WHAT FOLDER [SCALE].

This is a program of its own because it runs on the DuckDB of scripts/bench-requirements.txt.
"""

import os
import sys
from pathlib import Path

import duckdb

if __name__ == "__main__":
    what, folder, *scale = sys.argv[1:]
    os.chdir(folder)
    database = Path("generated.duckdb")
    with duckdb.connect(str(database), config={"autoinstall_known_extensions": False}) as connection:
        if what == "data":
            connection.execute(f"CALL dsdgen(sf = {float(scale[0])})")
            for (table,) in connection.execute("SHOW TABLES").fetchall():
                connection.execute(f"COPY {table} TO '{table}.parquet'")
        else:
            for number, query in connection.execute(f"SELECT query_nr, query FROM {what}_queries()").fetchall():
                Path(f"{number}.sql").write_text(query)
    database.unlink()
