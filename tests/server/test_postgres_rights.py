"""What a client cannot do. Every file that these tests name is in their own folder."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import upwell
from support.postgres import SHOP, connect, one, psycopg, serving, sqlstate

DENIED = "42501"

WRITES = [
    "INSERT INTO sale (id, shop) VALUES (9, 'x')",
    "INSERT OR REPLACE INTO sale (id, shop) VALUES (1, 'north')",
    "INSERT OVERWRITE sale FROM sale LIMIT 1",
    "WITH a AS (SELECT 9, 'x') INSERT INTO sale (id, shop) FROM a",
    "UPDATE sale SET amount = 0",
    "DELETE FROM sale RETURNING id",
    "TRUNCATE sale",
    "MERGE INTO sale USING (SELECT 1 AS id) USING (id) WHEN MATCHED THEN DELETE",
    "EXPLAIN ANALYZE DELETE FROM sale",
    "EXPLAIN (ANALYZE) DELETE FROM sale",
    "EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW total",
    "PREPARE p AS DELETE FROM sale; EXECUTE p",
    "BEGIN READ WRITE; DELETE FROM sale; COMMIT",
    "SELECT 1; /**/ DELETE FROM sale",
    "CREATE TABLE new (n INT)",
    "CREATE OR REPLACE TABLE sale AS SELECT 1",
    "CREATE VIEW new AS SELECT 1",
    "CREATE MACRO new() AS 1",
    "CREATE SCHEMA new",
    "CREATE MATERIALIZED VIEW new AS FROM sale",
    "CREATE DYNAMIC TABLE new AS FROM sale",
    "CREATE VCLUSTER new",
    "REFRESH MATERIALIZED VIEW total",
    "ALTER MATERIALIZED VIEW total REBUILD",
    "ALTER TABLE sale ADD COLUMN new INT",
    "COMMENT ON TABLE sale IS 'new'",
    "DROP VIEW big_sale",
    "DROP MATERIALIZED VIEW total",
    "DROP SCHEMA other CASCADE",
    "UNDROP TABLE sale",
    "RESTORE sale TO VERSION AS OF 0",
    "OPTIMIZE sale",
    "VACUUM sale",
    "COPY sale TO '{allowed}/copy.csv'",
    "COPY sale (id, shop) FROM '{allowed}/rows.csv'",
    "CREATE EXTERNAL TABLE new USING DELTA LOCATION '{allowed}/delta'",
]

FILE_USES = [
    "FROM read_csv('{folder}/rows.csv')",
    "FROM '{folder}/rows.csv'",
    "FROM read_text('{folder}/rows.csv')",
    "FROM read_blob('{folder}/*')",
    "FROM glob('{folder}/*')",
    "FROM read_parquet('{folder}/delta/*.parquet')",
    "CREATE OR REPLACE TABLE loaded AS FROM read_csv('{folder}/rows.csv')",
    "CREATE OR REPLACE VIEW peek AS FROM read_csv('{folder}/rows.csv'); FROM peek",
    "COPY loaded FROM '{folder}/rows.csv'",
    "COPY sale TO '{folder}/copy.csv'",
    "CREATE OR REPLACE EXTERNAL TABLE outer_table USING DELTA LOCATION '{folder}/delta'; FROM outer_table",
]

NEVER = [
    "ATTACH '{allowed}/other.duckdb'",
    "ATTACH ':memory:' AS scratch",
    "EXPORT DATABASE '{private}/export'",
    "INSTALL '{allowed}/none.duckdb_extension'",
    "LOAD '{allowed}/none.duckdb_extension'",
    "SET enable_external_access = true",
    "RESET enable_external_access",
    "SET allowed_directories = ['{private}']",
    "SET GLOBAL TimeZone = 'Asia/Tokyo'",
    "SET temp_directory = '{private}'",
    "SET log_query_path = '{private}/log'",
    "SET profiling_output = '{private}/profile.json'",
    "PRAGMA profiling_output = '{private}/profile.json'",
    "PRAGMA enable_profiling",
    "CALL enable_logging(storage = 'file', storage_path = '{private}/log')",
    "CREATE SECRET (TYPE http, BEARER_TOKEN 'dummy')",
    "FROM read_text('{lake}/**')",
    "COPY sale TO '{lake}/copy.csv'",
]


def files(folder):
    """But for the server's sign of life, which it keeps renewing."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.parent.name != "servers"}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("rights")
    for name in ("allowed", "allowed-not"):
        write_deltalake(root / name / "delta", pa.table({"n": [1]}))
        (root / name / "rows.csv").write_text("7,east\n")
    (root / "allowed" / "link").symlink_to(root / "allowed-not")
    return {"root": root, "allowed": root / "allowed", "private": root / "allowed-not", "lake": root / "lake"}


@pytest.fixture(scope="module")
def server(folders):
    with serving(folders["root"], "--allow-folder", folders["allowed"]) as running:
        with connect(running) as client:
            client.execute(SHOP + "; CREATE TABLE loaded (id INT, shop STRING)")
        yield running


@pytest.mark.parametrize("statement", WRITES)
def test_the_reader_cannot_write(server, folders, statement):
    before = files(folders["lake"]), files(folders["allowed"])
    text = statement.format(**folders)
    with connect(server, "reader") as reader:
        assert sqlstate(reader, text) == DENIED
        reader.rollback()
        if ";" not in text:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(text, prepare=True)
        assert one(reader, "SELECT count(*) FROM total") == 2
    assert (files(folders["lake"]), files(folders["allowed"])) == before


@pytest.mark.parametrize(
    "statement",
    [
        "FROM query('DELETE FROM sale')",
        "DECLARE c CURSOR WITH HOLD FOR DELETE FROM sale RETURNING id",
        "SET SESSION AUTHORIZATION upwell",
        "SET ROLE upwell",
        "SELECT id INTO new FROM sale",
    ],
)
def test_the_reader_has_no_way_round(server, statement):
    with connect(server, "reader") as reader:
        assert sqlstate(reader, statement) in {"42601", "55P02", "0A000", DENIED}
        assert (one(reader, "SELECT count(*) FROM sale"), sqlstate(reader, "DELETE FROM sale")) == (2, DENIED)


@pytest.mark.parametrize("statement", FILE_USES)
def test_only_an_allowed_folder_can_be_named(server, folders, statement):
    before = files(folders["private"])
    with connect(server) as client:
        for folder in (folders["private"], f"{folders['allowed']}/../allowed-not", folders["allowed"] / "link"):
            assert sqlstate(client, statement.format(folder=folder)) == DENIED
        if "read_blob" not in statement and "glob" not in statement:
            assert client.execute(statement.format(folder=folders["allowed"])).statusmessage
    assert files(folders["private"]) == before


@pytest.mark.parametrize("statement", NEVER)
def test_nobody_reaches_the_machine(server, folders, statement):
    before = files(folders["private"])
    with connect(server) as client:
        assert sqlstate(client, statement.format(**folders)) == DENIED
    assert files(folders["private"]) == before


@pytest.mark.parametrize("spelling", ["{private}", "file://{private}", "../../allowed-not"])
def test_a_log_in_an_allowed_folder_cannot_name_files_outside(server, folders, tmp_path, spelling):
    original = folders["private"] / "delta"
    (data,) = original.glob("*.parquet")
    (entry,) = original.glob("_delta_log/*.json")
    table = folders["allowed"] / tmp_path.name
    (table / "_delta_log").mkdir(parents=True)
    named = f"{spelling.format(**folders)}/delta/{data.name}"
    (table / "_delta_log" / entry.name).write_text(entry.read_text().replace(data.name, named))
    with connect(server) as client:
        client.execute(f"CREATE OR REPLACE EXTERNAL TABLE borrowed USING DELTA LOCATION '{table}'")
        assert sqlstate(client, "SELECT n::TEXT FROM borrowed") == DENIED


def test_the_operators_own_external_tables_need_no_allowed_folder(server, folders):
    with upwell.connect(folders["lake"]) as operator:
        operator.execute(f"CREATE EXTERNAL TABLE granted USING DELTA LOCATION '{folders['private']}/delta'")
    with connect(server, "reader") as reader:
        assert one(reader, "SELECT n::TEXT FROM granted") == "1"


def test_a_table_cannot_be_put_elsewhere(server, folders):
    with connect(server) as client, pytest.raises(psycopg.Error, match="LOCATION"):
        client.execute(f"CREATE TABLE placed (n INT) LOCATION '{folders['private']}/placed'")
    assert not (folders["private"] / "placed").exists()


def test_no_folder_is_allowed_by_default(tmp_path, folders):
    with serving(tmp_path) as server, connect(server) as client:
        client.execute(SHOP + "; CREATE TABLE loaded (id INT, shop STRING)")
        assert {sqlstate(client, statement.format(folder=folders["allowed"])) for statement in FILE_USES} == {DENIED}
        assert sqlstate(client, f"FROM read_text('{tmp_path}/state/**')") == DENIED
        with pytest.raises(psycopg.OperationalError, match="unrecognized configuration parameter"):
            connect(server, options="-c enable_external_access=true")
