#include "scenarios.hpp"

#include <fmt/format.h>

namespace upwell::faults {
namespace {

std::string table(int rows) {
    return fmt::format("CREATE TABLE t AS SELECT range AS id, range % 5 AS n FROM range({});", rows);
}

// `{}` in the statement is the number of the repetition.
std::string repeat(int count, fmt::format_string<int&> statement) {
    std::string script;
    for (int number = 0; number < count; ++number) script += fmt::format(statement, number) + ";";
    return script;
}

const std::string kSmallTable = table(10);
// Enough rows for deletion vectors, and for the cache to keep its indexes on disk.
const std::string kLargeTable = table(9000);
const std::string kView = "CREATE MATERIALIZED VIEW v AS SELECT n, sum(id) AS total FROM t GROUP BY n;";
const std::string kJoinView = R"(
    CREATE TABLE pick AS SELECT range * 7 AS id FROM range(4);
    CREATE MATERIALIZED VIEW v AS SELECT n, avg(id) AS mean FROM pick JOIN t USING (id) GROUP BY n;)";
const std::string kInsert = "INSERT INTO t VALUES (-1, 1), (-2, 7);";
const std::string kDelete = "DELETE FROM t WHERE id = 3;";
// The statistics of each new file repeat the column's name, so the second insert fills the log for a checkpoint.
const std::string kWordyTable = fmt::format("CREATE TABLE t (id INT, {} INT);", std::string(24'000, 'n'));

}  // namespace

const std::vector<Scenario>& scenarios() {
    static const std::vector<Scenario> all{
        {.name = "NewLake", .statement = "CREATE TABLE t (id INT, n INT)", .next_change = kInsert},
        {.name = "Insert", .set_up = kSmallTable + kView, .statement = kInsert},
        {.name = "UpdateWithDeletionVectors",
         .set_up = kLargeTable + kDelete,
         .statement = "UPDATE t SET n = n + 1 WHERE id < 20",
         .writes = {"deletion_vector_"}},
        {.name = "DeleteThatRewrites", .set_up = kSmallTable + kView, .statement = kDelete, .writes = {".parquet"}},
        {.name = "Merge",
         .set_up = "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)",
         .statement = R"(MERGE INTO t USING (VALUES (1), (2), (4)) s(id) USING (id)
                         WHEN MATCHED AND s.id = 1 THEN DELETE
                         WHEN MATCHED THEN UPDATE SET n = n + 1
                         WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0))"},
        {.name = "Transaction",
         .set_up = kSmallTable,
         .statement = "BEGIN;" + kInsert + "UPDATE t SET n = n + 1 WHERE id < 2; COMMIT",
         .extra_query = "SELECT count(*) FROM t WHERE id < 0"},
        {.name = "CreateTableAs", .set_up = kSmallTable, .statement = "CREATE TABLE copied AS FROM t"},
        {.name = "CreateOrReplaceTable",
         .set_up = kSmallTable,
         .statement = "CREATE OR REPLACE TABLE t AS SELECT id, 'text' AS word FROM t"},
        {.name = "CreateMaterializedView", .set_up = kSmallTable, .statement = kView, .next_change = kDelete},
        {.name = "CreateOrReplaceMaterializedView",
         .set_up = kSmallTable + kView,
         .statement = "CREATE OR REPLACE MATERIALIZED VIEW v AS FROM t WHERE n > 1"},
        {.name = "RefreshIncremental",
         .set_up = kLargeTable + kJoinView + "INSERT INTO t SELECT range, 9 FROM range(20, 9000)",
         .statement = "REFRESH MATERIALIZED VIEW v",
         .writes = {"INCREMENTAL", "_upwell/part-", "cache/"},
         .next_change = "INSERT INTO pick VALUES (8500)"},
        {.name = "RefreshFull",
         .set_up = kSmallTable + kView + kInsert,
         .statement = "REFRESH MATERIALIZED VIEW v FULL",
         .writes = {"REQUESTED"},
         .next_change = kDelete},
        {.name = "RefreshSomePartitions",
         .set_up =
             kSmallTable + "CREATE MATERIALIZED VIEW v PARTITIONED BY (n) REFRESH POLICY PCT AS FROM t;" + kInsert,
         .statement = "REFRESH MATERIALIZED VIEW v PARTITION START (0) END (2)",
         .writes = {"stalePartitions"},
         .next_change = kDelete},
        {.name = "RefreshStreamingTable",
         .set_up = kSmallTable + R"(CREATE STREAMING TABLE v AS
                                    SELECT n FROM stream(t) WHERE stream_first_seen('n', n, NULL);)" +
                   kInsert,
         .statement = "REFRESH STREAMING TABLE v",
         .writes = {"upwell.streams", "_upwell/part-"},
         .next_change = kInsert},
        {.name = "CommitThatCheckpoints",
         .set_up = kWordyTable + "INSERT INTO t VALUES (3, 3)",
         .statement = kInsert,
         .writes = {".checkpoint.parquet", "_last_checkpoint"},
         .next_change = kDelete},
        {.name = "CommitThatCompacts",
         .set_up = kSmallTable + repeat(6, "INSERT INTO t VALUES ({}, 0)"),
         .statement = kInsert,
         .writes = {R"("dataChange":false)"},
         .next_change = "INSERT INTO t VALUES (0, 0)"},
        {.name = "CatalogCheckpoint",
         .set_up = kSmallTable + repeat(62, "CREATE OR REPLACE VIEW plain AS SELECT {} AS n"),
         .statement = "CREATE VIEW last AS FROM t",
         .writes = {".checkpoint.json"},
         .next_change = "DROP VIEW plain"},
        {.name = "Drop",
         .set_up = kSmallTable,
         .statement = "DROP TABLE t",
         .next_change = kSmallTable,
         .days_ahead = 30},
        {.name = "DropCascade",
         .set_up = kSmallTable + kView + "CREATE VIEW plain AS FROM v",
         .statement = "DROP TABLE t CASCADE"},
        {.name = "Undrop", .set_up = kSmallTable + "DROP TABLE t", .statement = "UNDROP TABLE t"},
        {.name = "Rename", .set_up = kSmallTable, .statement = "ALTER TABLE t RENAME TO other"},
        {.name = "AddColumnWithDefault",
         .set_up = kSmallTable + kView,
         .statement = "ALTER TABLE t ADD m INT DEFAULT 1"},
        {.name = "Restore", .set_up = kSmallTable + kView + kDelete, .statement = "RESTORE t VERSION AS OF 0"},
        {.name = "OverwritePartitionWithChangeFeed",
         .set_up = "CREATE TABLE t PARTITIONED BY (n) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS "
                   "SELECT range AS id, range % 2 AS n FROM range(4)",
         .statement = "INSERT OVERWRITE t PARTITION (n = 1) VALUES (7)",
         .writes = {"_change_data/n=1/"},
         .extra_query = "SELECT count(*) FROM table_changes('t', 0)"},
        {.name = "Optimize",
         .set_up = kSmallTable + kView + kInsert,
         .statement = "OPTIMIZE t ZORDER BY (n, id)",
         .writes = {"upwell.sortedRun"},
         .next_change = kDelete},
        {.name = "Vacuum",
         .set_up = kWordyTable + "INSERT INTO t VALUES (3, 3);" + kInsert + kDelete +
                   "CREATE MATERIALIZED VIEW v AS SELECT max(id) AS top FROM t; TRUNCATE t",
         .statement = "VACUUM t",
         .writes = {".horizon", ".changes"},
         .next_change = kInsert,
         .days_ahead = 30},
        {.name = "VacuumThatPurges",
         .set_up = kSmallTable + "CREATE TABLE gone AS FROM t; DROP TABLE gone",
         .statement = "VACUUM",
         .writes = {R"("purged":true)"},
         .next_change = kInsert,
         .days_ahead = 30},
        {.name = "Lifecycle",
         .set_up = "CREATE TABLE t LIFECYCLE 10 AS SELECT 1 AS n",
         .statement = "VACUUM t",
         .days_ahead = 30},
    };
    return all;
}

}  // namespace upwell::faults
