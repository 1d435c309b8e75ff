// What happens to a lake as days pass.
#include "lake_fixture.hpp"
#include "sql/session.hpp"

namespace upwell {
namespace {

namespace fs = std::filesystem;

struct FastClock final : Clock {
    int64_t now_ms() const override { return Clock::now_ms() + ahead_ms; }

    std::atomic<int64_t> ahead_ms = 0;
};

class RetentionTest : public ScratchTest {
protected:
    void wait_days(int days) { clock->ahead_ms += days * kMsPerDay; }

    // The first value of the last statement.
    static std::string run(Session& on, const std::string& script) {
        std::string value;
        for (const auto& statement : split_statements(script)) {
            const auto result = on.execute(statement);
            value = result->RowCount() > 0 ? result->GetValue(0, 0).ToString() : "";
        }
        return value;
    }
    std::string run(const std::string& script) { return run(session, script); }
    std::string error(const std::string& script) {
        return error_of([&] { run(script); });
    }
    std::string tables() { return run("SELECT list(table_name ORDER BY table_name) FROM information_schema.tables"); }

    size_t count_files(const std::string& table, const std::string& suffix) const {
        return std::ranges::count_if(fs::recursive_directory_iterator(folder), [&](const auto& entry) {
            const std::string path = entry.path();
            return path.find("/default/" + table + "-") != std::string::npos && path.ends_with(suffix);
        });
    }
    // A long entry makes the log due for one.
    void checkpoint(const std::string& table) {
        run(fmt::format("COMMENT ON TABLE {} IS repeat('x', 140000) || '{}'", table, unique_id()));
    }

    std::shared_ptr<FastClock> clock = std::make_shared<FastClock>();
    Session session{folder, {.clock = clock}};
};

TEST_F(RetentionTest, AHistoryKeepsThirtyDays) {
    run("CREATE TABLE t AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS FROM t");
    const auto* refresh = "REFRESH MATERIALIZED VIEW v; SELECT list(refresh_mode) FROM refresh_history('v')";
    wait_days(29);
    EXPECT_EQ(run(refresh), "[FULL, NO_DATA]");
    wait_days(2);
    EXPECT_EQ(run(refresh), "[NO_DATA, NO_DATA]");
}

TEST_F(RetentionTest, TheFirstWriteOfADayCleansEveryTable) {
    run("CREATE TABLE t AS SELECT 1 AS n; UPDATE t SET n = 2; CREATE TABLE other (n INT)");
    run("CREATE TABLE longer TBLPROPERTIES ('acid.data.retain.hours' = '240') AS SELECT 1 AS n; TRUNCATE longer");
    wait_days(6);
    run("UPDATE t SET n = 3");
    EXPECT_EQ(run("FROM t VERSION AS OF 0"), "1");
    wait_days(2);
    EXPECT_EQ(run("FROM t VERSION AS OF 0"), "1");
    run("INSERT INTO other VALUES (1)");
    EXPECT_TRUE(mentions(error("FROM t VERSION AS OF 0"), "past its retention"));
    // It was the latest version a week ago.
    EXPECT_EQ(run("FROM t VERSION AS OF 1"), "2");
    EXPECT_EQ(count_files("t", ".snappy.parquet"), 2);
    EXPECT_EQ(run("FROM longer VERSION AS OF 0"), "1");
}

TEST_F(RetentionTest, ChangesExpireBeforeVersions) {
    run("CREATE TABLE t TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', 'cdc.data.retain.hours' = '48') AS "
        "SELECT 1 AS n; UPDATE t SET n = 2");
    wait_days(3);
    run("UPDATE t SET n = 3");
    EXPECT_TRUE(mentions(error("FROM table_changes('t', 1)"), "it has those from version 2 on"));
    EXPECT_EQ(run("SELECT count(*) FROM table_changes('t', 2)"), "2");
    EXPECT_EQ(run("FROM t VERSION AS OF 0"), "1");
    EXPECT_EQ(count_files("t", ".snappy.parquet"), 3 + 1);
}

TEST_F(RetentionTest, AViewCanWaitForAYear) {
    run("CREATE TABLE t AS SELECT 1 AS n");
    run("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS SELECT sum(n) FROM t");
    for (int month = 0; month < 12; ++month) {
        run("UPDATE t SET n = n + 1");
        checkpoint("t");
        wait_days(30);
    }
    run("DROP MATERIALIZED VIEW v; VACUUM; UNDROP MATERIALIZED VIEW v");
    Session fresh(folder, {.clock = clock});
    EXPECT_EQ(run(fresh, "REFRESH MATERIALIZED VIEW v; FROM v"), "13");
    run("VACUUM");
    EXPECT_EQ(count_files("t", ".snappy.parquet"), 1);
    EXPECT_LE(count_files("t", ".json"), 3);
}

TEST_F(RetentionTest, ASessionThatSleptThroughAShortenedLogCatchesUp) {
    run("CREATE TABLE t AS SELECT 1 AS n");
    Session reader(folder, {.clock = clock});
    Session writer(folder, {.clock = clock});
    run(reader, "FROM t");
    run(writer, "FROM t");
    run("UPDATE t SET n = 2");
    checkpoint("t");
    run("UPDATE t SET n = 3");
    wait_days(8);
    run("VACUUM t");
    ASSERT_EQ(count_files("t", ".json"), 2);
    EXPECT_EQ(run(reader, "FROM t"), "3");
    run(writer, "INSERT INTO t VALUES (4)");
    EXPECT_EQ(run("SELECT sum(n) FROM t"), "7");
    EXPECT_EQ(run("SELECT list(version) FROM table_history('t')"), "[4, 3, 2]");
}

TEST_F(RetentionTest, ADroppedTableIsKeptForItsRetention) {
    run("CREATE TABLE t AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS SELECT 1");
    run("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT 2; DROP TABLE t");
    wait_days(6);
    EXPECT_EQ(run("VACUUM; UNDROP TABLE t; FROM t"), "1");
    run("DROP TABLE t");
    wait_days(8);
    run("CREATE TABLE other (n INT)");
    EXPECT_TRUE(mentions(error("UNDROP TABLE t"), "within its retention"));
    EXPECT_EQ(count_files("t", ""), 0);
    EXPECT_EQ(count_files("v", ".parquet"), 1);
}

TEST_F(RetentionTest, LifecycleDropsWhatIsUnchangedAndUnused) {
    for (const auto* table : {"idle", "busy", "source", "seen"})
        run(fmt::format("CREATE TABLE {} LIFECYCLE 10 AS SELECT 1 AS n", table));
    run("CREATE MATERIALIZED VIEW m LIFECYCLE 20 AS FROM source; CREATE VIEW plain AS FROM seen");
    wait_days(9);
    run("INSERT INTO busy VALUES (2); OPTIMIZE idle FULL");
    wait_days(2);
    EXPECT_TRUE(mentions(run("VACUUM idle DRY RUN"), "/idle-"));
    EXPECT_EQ(tables(), "[busy, idle, m, plain, seen, source]");
    run("INSERT INTO busy VALUES (3)");
    EXPECT_EQ(tables(), "[busy, m, plain, seen, source]");

    // Its days start anew.
    run("UNDROP TABLE idle");
    wait_days(9);
    run("VACUUM; VACUUM");
    EXPECT_EQ(tables(), "[busy, idle, plain, seen]");
}

TEST_F(RetentionTest, LifecycleSparesATableThatIsBeingWritten) {
    run("CREATE TABLE t LIFECYCLE 1 AS SELECT 1 AS n");
    wait_days(2);
    Session writer(folder, {.clock = clock});
    run(writer, "BEGIN; INSERT INTO t VALUES (2)");
    run("VACUUM");
    run(writer, "COMMIT");
    EXPECT_EQ(run("VACUUM; SELECT sum(n) FROM t"), "3");
}

TEST_F(RetentionTest, LifecycleDropsPartitionsByTheirOwnAge) {
    run("CREATE TABLE t (n INT) PARTITIONED BY (p STRING) LIFECYCLE 30");
    run("INSERT INTO t VALUES (1, 'old'), (2, 'thinned'), (3, NULL); INSERT INTO t VALUES (4, 'thinned')");
    wait_days(10);
    run("DELETE FROM t WHERE n = 4; INSERT INTO t VALUES (5, 'new')");
    checkpoint("t");
    run("OPTIMIZE t FULL");
    wait_days(10);
    run("VACUUM");
    ASSERT_EQ(count_files("t", ".json"), 2);
    wait_days(11);
    Session fresh(folder, {.clock = clock});
    EXPECT_EQ(run(fresh, "VACUUM t"), "p = 'old'");
    EXPECT_EQ(run("SELECT list(n ORDER BY n) FROM t"), "[2, 5]");
    run("UNDROP TABLE t PARTITION (p = 'old')");
    wait_days(10);
    EXPECT_EQ(run("VACUUM; SELECT list(n) FROM t"), "[1]");
}

TEST_F(RetentionTest, TheFolderOfACreateThatDiedIsRemoved) {
    run("CREATE TABLE t (n INT)");
    const fs::path lease = folder + "/default/dead-0123456789ab/_upwell/keep/0.x.lease";
    local_file_store()->write(lease, "");
    EXPECT_EQ(run("VACUUM"), "");
    fs::last_write_time(lease, fs::file_time_type::clock::now() - std::chrono::hours(1));
    EXPECT_TRUE(mentions(run("VACUUM"), "/dead-"));
    EXPECT_EQ(count_files("dead", ""), 0);
}

}  // namespace
}  // namespace upwell
