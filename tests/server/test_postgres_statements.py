"""Tags, errors, transactions, cursors and settings, through psycopg."""

from datetime import timedelta

import pytest

from support.postgres import (  # noqa: F401
    ENDLESS,
    connect,
    module_server,
    one,
    psycopg,
    scratch_table,
    sqlstate,
    writer_client,
)

Status = psycopg.pq.TransactionStatus


def numbers(connection):
    return [n for (n,) in connection.execute("FROM t ORDER BY n")]


def test_command_tags(client):
    for statement, tag in [
        ("CREATE TABLE tagged (n INT)", "CREATE TABLE"),
        ("INSERT INTO tagged VALUES (1), (2), (3)", "INSERT 0 3"),
        ("WITH a(n) AS (SELECT 4), b AS (FROM a) INSERT INTO tagged FROM b", "INSERT 0 1"),
        ("UPDATE tagged SET n = n + 1 WHERE n > 2", "UPDATE 2"),
        ("DELETE FROM tagged WHERE n = 1 RETURNING n", "DELETE 1"),
        ("MERGE INTO tagged USING (SELECT 9 AS n) USING (n) WHEN NOT MATCHED THEN INSERT", "MERGE 1"),
        ("/* a comment */ (FROM tagged)", "SELECT 4"),
        ("CREATE OR REPLACE TABLE copied AS FROM tagged", "CREATE TABLE"),
        ("CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM tagged", "CREATE MATERIALIZED VIEW"),
        ("REFRESH MATERIALIZED VIEW counted", "REFRESH MATERIALIZED VIEW"),
        ("TRUNCATE copied", "TRUNCATE TABLE"),
        ("DROP TABLE tagged CASCADE", "DROP TABLE"),
        ("SET application_name = x", "SET"),
        ("SHOW application_name", "SHOW"),
    ]:
        assert client.execute(statement).statusmessage == tag


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("SELEC 1", "42601"),
        ("FROM absent", "42P01"),
        ("REFRESH MATERIALIZED VIEW absent", "42P01"),
        ("SELECT absent FROM sale", "42703"),
        ("SELECT absent(1)", "42883"),
        ("CREATE TABLE absent.t (n INT)", "3F000"),
        ("CREATE TABLE sale (n INT)", "42P07"),
        ("DROP TABLE sale", "2BP01"),
        ("SELECT 'x'::INT", "22P02"),
        ("SELECT 2147483647 + 1", "22003"),
        ("INSERT INTO sale (id, shop) VALUES (1, 'north')", "23505"),
        ("INSERT INTO sale (id, shop, amount) VALUES (3, 'north', NULL)", "23502"),
        ("COPY sale TO STDOUT", "0A000"),
        ("SET server_version = '9'", "55P02"),
        ("SET client_encoding = 'LATIN1'", "22023"),
        ("SET TIME ZONE 'Nowhere/Land'", "22023"),
        ("SET statement_timeout = 'soon'", "22023"),
        ("FETCH absent", "34000"),
        ("DEALLOCATE absent", "26000"),
        ("SAVEPOINT a", "25P01"),
    ],
)
def test_an_error_has_its_sqlstate_and_leaves_the_connection_usable(client, statement, code):
    assert sqlstate(client, statement) == code
    assert one(client, "SELECT 1") == 1


def test_a_transaction_reads_each_new_commit_and_hides_its_own_writes(server, client, table):
    with connect(server, autocommit=False) as other:
        assert numbers(other) == []
        client.execute("INSERT INTO t VALUES (1)")
        assert (numbers(other), other.info.transaction_status) == ([1], Status.INTRANS)
        other.execute("INSERT INTO t VALUES (2)")
        assert (numbers(other), numbers(client)) == ([1, 2], [1])
        other.commit()
        assert numbers(client) == [1, 2]


@pytest.mark.parametrize(
    "write",
    [
        "INSERT INTO t VALUES (2)",
        "WITH a AS (SELECT 2) INSERT INTO t FROM a",
        "EXPLAIN ANALYZE INSERT INTO t VALUES (2)",
        "EXPLAIN (ANALYZE) DELETE FROM t",
        "PREPARE p AS INSERT INTO t VALUES ($1); EXECUTE p(2)",
        "TRUNCATE t",
    ],
)
def test_every_way_to_write_is_rolled_back_or_refused_as_read_only(client, table, write):
    client.execute("INSERT INTO t VALUES (1)")
    client.execute(f"BEGIN; {write}")
    assert numbers(client) != [1]
    client.execute("ROLLBACK; DEALLOCATE ALL; BEGIN READ ONLY")
    assert sqlstate(client, write) == "25006"
    client.execute("ROLLBACK")
    assert numbers(client) == [1]


def test_a_failed_transaction_takes_nothing_but_its_end(client, table):
    client.execute("BEGIN; INSERT INTO t VALUES (1)")
    assert sqlstate(client, "FROM absent") == "42P01"
    assert (sqlstate(client, "SELECT 1"), client.info.transaction_status) == ("25P02", Status.INERROR)
    assert client.execute("COMMIT").statusmessage == "ROLLBACK"
    assert numbers(client) == []


def test_a_conflict_is_a_serialization_failure(server, client, table):
    client.execute("INSERT INTO t VALUES (1); BEGIN; UPDATE t SET n = 2")
    client.execute("COMMIT; BEGIN; UPDATE t SET n = 3")
    with connect(server) as other:
        other.execute("UPDATE t SET n = 4")
    assert (sqlstate(client, "COMMIT"), client.info.transaction_status) == ("40001", Status.IDLE)
    assert numbers(client) == [4]


def test_repeatable_read_keeps_what_it_first_saw(server, client, table):
    client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert (numbers(client), one(client, "SHOW transaction_isolation")) == ([], "repeatable read")
    with connect(server) as other:
        other.execute("INSERT INTO t VALUES (1)")
    assert numbers(client) == []
    client.execute("COMMIT")
    assert (numbers(client), one(client, "SHOW TRANSACTION ISOLATION LEVEL")) == ([1], "read committed")


def test_statements_that_commit_by_themselves_run_until_the_first_write(server, table):
    with connect(server, autocommit=False) as other:
        warnings = []
        other.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        other.execute("CREATE MATERIALIZED VIEW size AS SELECT count(*) FROM t")
        other.execute("REFRESH MATERIALIZED VIEW size")
        other.execute("INSERT INTO t VALUES (1)")
        assert sqlstate(other, "REFRESH MATERIALIZED VIEW size") == "25001"
        other.rollback()
        assert (one(other, "FROM size"), numbers(other)) == (0, [])
        assert len(warnings) == 1 and "were not undone" in warnings[0]


def test_savepoints_undo_all_writes_or_none(client, table):
    client.execute("BEGIN; SAVEPOINT a; INSERT INTO t VALUES (1); ROLLBACK TO a; INSERT INTO t VALUES (2); SAVEPOINT b")
    assert sqlstate(client, "FROM absent") == "42P01"
    client.execute("ROLLBACK TO SAVEPOINT b; RELEASE a; COMMIT")
    client.execute("BEGIN; INSERT INTO t VALUES (3); SAVEPOINT c; INSERT INTO t VALUES (4)")
    assert sqlstate(client, "ROLLBACK TO c") == "0A000"
    assert sqlstate(client, "ROLLBACK TO b") == "3B001"
    client.execute("COMMIT")
    assert numbers(client) == [2]


def test_a_batch_of_writes_to_one_table_is_one_commit(client, table):
    assert sqlstate(client, "INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)") == "23505"
    with pytest.raises(psycopg.errors.UniqueViolation):
        client.cursor().executemany("INSERT INTO t VALUES (%s)", [[1], [2], [1]])
    assert numbers(client) == []
    client.cursor().executemany("INSERT INTO t VALUES (%s)", [[n] for n in range(20)])
    assert numbers(client) == list(range(20))
    assert one(client, "SELECT max(version) FROM (DESCRIBE HISTORY t)") == 1


def test_a_batch_commits_when_it_moves_on_to_another_table(client, table):
    batch = "CREATE TABLE u (n INT); INSERT INTO t VALUES (1); INSERT INTO u VALUES (2); FROM absent"
    assert sqlstate(client, batch) == "42P01"
    assert (numbers(client), one(client, "SELECT count(*) FROM u")) == ([1], 0)


def test_cursors(client):
    client.execute("BEGIN; DECLARE a CURSOR FOR FROM range(9); DECLARE b CURSOR WITH HOLD FOR FROM range(3)")
    assert client.execute("FETCH 2 FROM a").fetchall() == [(0,), (1,)]
    assert client.execute("MOVE FORWARD 5 IN a").statusmessage == "MOVE 5"
    assert client.execute("FETCH ALL a").fetchall() == [(7,), (8,)]
    client.execute("COMMIT")
    assert (sqlstate(client, "FETCH a"), sqlstate(client, "FETCH PRIOR b")) == ("34000", "0A000")
    assert one(client, "FETCH NEXT b") == 0
    client.execute("CLOSE b")
    assert sqlstate(client, "FETCH b") == "34000"


def test_a_prepared_statement_sees_new_rows(client, table):
    for n in range(3):
        client.execute("INSERT INTO t VALUES (%s)", [n], prepare=True)
        assert one(client, "SELECT count(*) FROM t WHERE n < %s", [9], prepare=True) == n + 1
    client.execute("PREPARE above(int) AS SELECT count(*) FROM t WHERE n > $1")
    assert one(client, "EXECUTE above(1 - 1)") == 2


def test_settings_are_reported_and_follow_transactions(server):
    with connect(server, application_name="first", options="-c TimeZone=asia/tokyo") as client:

        def zone():
            return client.info.parameter_status("TimeZone"), one(client, "SELECT hour(to_timestamp(0))")

        assert (client.info.server_version, zone()) == (140000, ("Asia/Tokyo", 9))
        assert one(client, "SELECT to_timestamp(0)").utcoffset() == timedelta(hours=9)
        client.execute("BEGIN; SET TIME ZONE 'GMT-02:00'")
        assert zone() == ("Etc/GMT-2", 2)
        client.execute("ROLLBACK; BEGIN; SET application_name TO 'it''s'; SET LOCAL timezone = 'UTC'")
        assert zone() == ("UTC", 0)
        client.execute("COMMIT")
        assert (zone(), one(client, "SELECT current_setting('application_name')")) == (("Asia/Tokyo", 9), "it's")
        client.execute("RESET application_name")
        assert client.info.parameter_status("application_name") == "first"
        assert ("DateStyle", "ISO, MDY", None) in client.execute("SHOW ALL").fetchall()


def test_the_search_path_passes_over_absent_schemas(client):
    client.execute('SET search_path TO "$user", public, other')
    assert (one(client, "SHOW search_path"), one(client, 'SELECT count(*) FROM "Odd name"')) == ("other", 0)
    client.execute("RESET ALL")
    assert one(client, "SELECT current_schema()") == "default"


def test_discard_all_forgets_everything(client):
    client.execute("CREATE TEMP TABLE scratch (n INT); PREPARE p AS SELECT 1; SET TIME ZONE 'Asia/Tokyo'")
    client.execute("DISCARD ALL")
    assert (sqlstate(client, "FROM scratch"), sqlstate(client, "EXECUTE p")) == ("42P01", "26000")
    assert one(client, "SHOW timezone") == "UTC"


def test_the_engines_own_statements_pass_through(client):
    client.execute("SET odps.day = '7'; SET VARIABLE v = 2; SET default_null_order = 'nulls_first'")
    assert client.execute("SELECT get_setting('odps.day'), getvariable('v')").fetchall() == [("7", 2)]
    assert ("sale",) in client.execute("SHOW TABLES").fetchall()
    assert client.execute("SHOW MATERIALIZED VIEWS").rowcount == 1


def test_who_and_where(server):
    with connect(server, "reader") as client:
        cursor = client.execute("SELECT current_user, pg_catalog.version(), current_database(), pg_backend_pid()")
        user, version, database, number = cursor.fetchone()
        assert (user, database, number) == ("reader", "lake", client.info.backend_pid)
        assert version.startswith("PostgreSQL 14.0 (Upwell")
        assert [column.name for column in cursor.description[:2]] == ["current_user", "version"]


def test_statement_timeout(client):
    client.execute("SET statement_timeout = '100ms'")
    with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
        client.execute(ENDLESS)
