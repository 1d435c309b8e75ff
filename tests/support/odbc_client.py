"""Takes a connection string, and prints as JSON what psqlODBC finds in the shop.

It is a program of its own, because the driver needs another libpq than psycopg does.
"""

import json
import sys
from datetime import datetime
from decimal import Decimal

import pyodbc


def main():
    connection = pyodbc.connect(sys.argv[1])
    cursor = connection.cursor()
    found = {
        "tables": [[row.table_schem, row.table_name, row.table_type] for row in cursor.tables()],
        "columns": [[row.column_name, row.type_name, row.nullable] for row in cursor.columns("sale")],
        "view": [row.column_name for row in cursor.columns("big_sale", schema="default")],
        "keys": [[row.column_name, row.key_seq] for row in cursor.primaryKeys("sale")],
        "indexes": [[row.index_name, row.column_name] for row in cursor.statistics("sale") if row.index_name],
        "foreign keys": [row.fk_name for row in cursor.foreignKeys("sale")],
        "procedures": [row.procedure_name for row in cursor.procedures()],
        "total": [list(row) for row in cursor.execute("SELECT * FROM total WHERE amount > ? ORDER BY shop", 1)],
    }
    cursor.execute("CREATE TABLE odbc (n INT, s STRING, d DECIMAL(5, 2), moment TIMESTAMP, b BLOB)")
    row = ["é'", Decimal("1.25"), datetime(2024, 1, 2, 3, 4, 5), b"\0\xff"]
    cursor.executemany("INSERT INTO odbc VALUES (?, ?, ?, ?, ?)", [[n, *row] for n in range(5)])
    try:
        cursor.execute("SELECT * FROM absent")
    except pyodbc.ProgrammingError as error:
        found["error"] = error.args[0]
    connection.commit()
    found["written"] = [list(read) == row for read in cursor.execute("SELECT s, d, moment, b FROM odbc")]
    cursor.execute("DROP TABLE odbc").commit()
    print(json.dumps(found, default=str))


if __name__ == "__main__":
    main()
