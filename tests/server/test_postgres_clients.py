"""What real clients find in the catalog."""

import json
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

import support
from support.peers import peer_folder
from support.postgres import HOST, connect, module_server, one, psql, psycopg, serving, writer_client  # noqa: F401
from support.server import PASSWORD

SUPPORT = Path(support.__file__).parent


def output_of(*command):
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        (r"\dt", ["default|sale|table|upwell"]),
        (r"\dt other.*", ["other|Odd name|table|upwell"]),
        (r"\dv", ["default|big_sale|view|upwell"]),
        (r"\dm t*", ["default|total|materialized view|upwell"]),
        (
            r"\d",
            ["default|big_sale|view|upwell", "default|sale|table|upwell", "default|total|materialized view|upwell"],
        ),
        (r"\di", ["default|sale_pkey|index|upwell|sale"]),
        (r"\dn", ["default|upwell", "other|upwell"]),
        (r"\l", ["lake|upwell|UTF8|libc|C|C|||"]),
        (r"\df", []),
    ],
)
def test_psql_lists(server, command, rows):
    assert psql(server, command)[2:-1] == rows


def test_psql_describes_each_kind_of_relation(server):
    assert psql(server, r"\d sale") == [
        'Table "default.sale"',
        "Column|Type|Collation|Nullable|Default",
        "id|integer||not null|",
        "shop|text||not null|",
        "amount|numeric(10,2)||not null|0",
        "tags|text[]|||",
        "sold|timestamp with time zone|||",
        "Indexes:",
        '"sale_pkey" PRIMARY KEY, btree (shop, id)',
    ]
    assert psql(server, r"\d total")[::3] == ['Materialized view "default.total"', "amount|numeric(38,2)|||"]
    assert psql(server, r"\d big_sale")[::2] == ['View "default.big_sale"', "id|integer|||"]
    assert psql(server, r'\d other."Odd name"')[2:] == ["flag|boolean|||", "day|date|||"]
    commands = [r"\d+ sale", r"\d+ total", r"\d+ big_sale", r"\dt+", r"\dn+", r"\l+", r"\du"]
    details = "\n".join(psql(server, *commands))
    for words in ("in euros", "GROUP BY shop", "What was sold", "reader"):
        assert words in details


def test_sqlalchemy_reflects_and_queries(server):
    import sqlalchemy  # It can be found once the support module has been imported.

    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: connect(server, autocommit=False))
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_schema_names() == ["default", "information_schema", "other"]
    names = inspector.get_table_names(), inspector.get_view_names(), inspector.get_materialized_view_names()
    assert names == (["sale"], ["big_sale"], ["total"])
    assert (inspector.has_table("Odd name", "other"), inspector.has_table("Odd name")) == (True, False)
    assert "amount > 3" in inspector.get_view_definition("big_sale")

    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, views=True)
    sale, total = metadata.tables["sale"], metadata.tables["total"]
    types = [column.type.compile(engine.dialect) for column in sale.columns]
    assert types == ["INTEGER", "TEXT", "NUMERIC(10, 2)", "TEXT[]", "TIMESTAMP WITH TIME ZONE"]
    assert [column.name for column in sale.primary_key] == ["shop", "id"]
    assert (sale.comment, sale.c.amount.comment, sale.c.amount.nullable) == ("What was sold", "in euros", False)
    assert list(metadata.tables["big_sale"].columns.keys()) == ["id", "amount"]
    with engine.connect() as connection:
        connection.execute(sale.insert(), [{"id": 7, "shop": "north", "tags": ["x"]}])
        query = sqlalchemy.select(sale.c.tags, total.c.amount).join(total, sale.c.shop == total.c.shop)
        assert connection.execute(query.where(sale.c.id == 7).limit(5)).all() == [(["x"], Decimal("2.50"))]
    engine.dispose()


def test_jdbc(server):
    folder = peer_folder("jdbc")
    url = f"jdbc:postgresql://{HOST}:{server.port}/lake?sslmode=require&gssEncMode=disable"
    java = [folder / "java" / "bin" / "java", "-XX:TieredStopAtLevel=1", "-cp", next(folder.glob("*.jar"))]
    output = output_of(*java, SUPPORT / "JdbcClient.java", url, "upwell", PASSWORD)
    found = dict(line.split(": ", 1) for line in output.splitlines())
    assert {"int4", "numeric", "_text", "uuid"} < set(found.pop("types").split("; "))
    assert "upwell,SELECT" in found.pop("privileges")
    assert found == {
        "connection": "lake default true 2",
        "version": "14 63 true",
        "catalogs": "lake",
        "schemas": "default; information_schema; other; pg_catalog",
        "tables": "total,MATERIALIZED VIEW,null; sale,TABLE,What was sold; big_sale,VIEW,null",
        "escaped": "big_sale",
        "columns": "id,int4,NO; shop,text,NO; amount,numeric,NO; tags,_text,YES; sold,timestamptz,YES",
        "amounts": "big_sale,10,2,null,null; sale,10,2,0,in euros; total,38,2,null,null",
        "keys": "shop,1,sale_pkey; id,2,sale_pkey",
        "indexes": "shop,A; id,A",
        "identifier": "id; shop",
        **dict.fromkeys(["imported", "exported", "procedures", "functions", "arguments", "user types"], ""),
        "batch": str([1] * 8),
        "rows": "36 [-1.250 2024-02-29 2024-02-29 01:02:03.5 [0, -1] null]",
        "described": "numeric 2 int4",
    }


@pytest.mark.parametrize("options", ["", "UseDeclareFetch=1;Fetch=2", "UseServerSidePrepare=0"])
def test_odbc(server, options):
    folder = peer_folder("odbc")
    address = f"Driver={folder}/lib/psqlodbcw.so;Server={HOST};Port={server.port};Database=lake"
    login = f"{address};Uid=upwell;Pwd={{{PASSWORD}}};{options}"
    assert json.loads(output_of(folder / "bin" / "python", "-I", SUPPORT / "odbc_client.py", login)) == {
        "tables": [
            ["default", "big_sale", "VIEW"],
            ["default", "sale", "TABLE"],
            ["default", "total", "MATVIEW"],
            ["other", "Odd name", "TABLE"],
        ],
        "columns": [
            ["id", "int4", 0],
            ["shop", "text", 0],
            ["amount", "numeric", 0],
            ["tags", "_text", 1],
            ["sold", "timestamptz", 1],
        ],
        "view": ["id", "amount"],
        "keys": [["shop", 1], ["id", 2]],
        "indexes": [["sale_pkey", "shop"], ["sale_pkey", "id"]],
        "foreign keys": [],
        "procedures": [],
        "total": [["north", "2.50"], ["south", "4.00"]],
        "error": "42P01",
        "written": [True] * 5,
    }


def test_psycopg_looks_up_types(client):
    found = psycopg.types.TypeInfo.fetch(client, "int8")
    assert (found.oid, found.array_oid, found.regtype) == (20, 1016, "bigint")
    assert psycopg.types.TypeInfo.fetch(client, "hstore") is None


def test_information_schema(client):
    query = """SELECT column_name, data_type, numeric_precision, numeric_scale FROM information_schema.columns
        WHERE table_name = 'total' ORDER BY ordinal_position"""
    assert client.execute(query).fetchall() == [("shop", "text", None, None), ("amount", "numeric", 38, 2)]
    query = """SELECT list(column_name ORDER BY ordinal_position) FROM information_schema.table_constraints
        NATURAL JOIN information_schema.key_column_usage NATURAL JOIN information_schema.tables"""
    assert one(client, query) == ["shop", "id"]


def test_every_relation_of_the_catalog_can_be_read(client):
    views = client.execute(
        "SELECT schema_name, view_name FROM duckdb_views() WHERE schema_name LIKE '%\\_%' ESCAPE '\\'"
    )
    counts = {name: client.execute(f"FROM {schema}.{name}").rowcount for schema, name in views.fetchall()}
    assert [counts[name] for name in ("pg_tables", "pg_matviews", "pg_indexes", "views", "pg_policy")] == [
        2,
        1,
        1,
        1,
        0,
    ]


def test_oids_outlast_changes_and_restarts(tmp_path):
    query = "SELECT oid, relnamespace FROM pg_class WHERE oid = %s::regclass"
    with serving(tmp_path) as server, connect(server) as client:
        client.execute("CREATE TABLE m (n INT)")
        first = client.execute(query, ["m"]).fetchall()
        client.execute("CREATE TABLE a (n INT); INSERT INTO m VALUES (1); ALTER TABLE m RENAME TO z")
    with serving(tmp_path) as server, connect(server) as client:
        assert client.execute(query, ["default.z"]).fetchall() == first
        assert one(client, "SELECT %s::regclass", [first[0][0]]) == "z"
