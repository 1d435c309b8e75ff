#include "sql/session.hpp"

#include <duckdb/main/valid_checker.hpp>
#include <fstream>
#include <thread>

#include "lake_fixture.hpp"
#include "sql/dialect.hpp"

namespace upwell {
namespace {

using SessionTest = ScratchTest;

std::string value_of(Session& session, const std::string& sql) {
    return session.execute(sql)->GetValue(0, 0).ToString();
}

// Fails one operation: before it has any effect, or just after it.
class FailingStore final : public FileStore {
public:
    void fail_at(int operation) { countdown_ = operation; }
    bool has_failed() const { return countdown_ < 0; }
    void disarm() { countdown_ = std::numeric_limits<int>::max(); }

    std::optional<std::string> read(const std::string& path) override { return next().read(path); }
    std::unique_ptr<FileSource> open(const std::string& path) override { return next().open(path); }
    std::optional<FileStatus> status(const std::string& path) override { return next().status(path); }
    std::vector<std::string> list(const std::string& folder) override { return next().list(folder); }
    std::unique_ptr<FileWriter> create(const std::string& path) override {
        auto writer = next().create(path);
        next();
        return writer;
    }
    bool put_if_absent(const std::string& path, std::string_view content,
                       const std::vector<std::string>& after) override {
        const bool is_new = next().put_if_absent(path, content, after);
        next();
        return is_new;
    }
    void replace(const std::string& path, std::string_view content) override { next().replace(path, content); }
    void append(const std::string& path, std::string_view bytes) override { next().append(path, bytes); }
    void remove(const std::string& path) override { next().remove(path); }
    void remove_folder(const std::string& folder) override { next().remove_folder(folder); }

private:
    FileStore& next() {
        if (countdown_-- == 0) fail(duckdb::ExceptionType::IO, "the disk failed");
        return *store_;
    }

    FileStorePtr store_ = local_file_store();
    std::atomic<int> countdown_ = std::numeric_limits<int>::max();
};

TEST_F(SessionTest, AnyFailedFileOperationLeavesTheOldStateOrTheNew) {
    const auto store = std::make_shared<FailingStore>();
    Session session(folder, {.store = store});
    Session observer(folder);
    const auto digest = [&] {
        const bool exists = value_of(observer, "SELECT count(*) FROM duckdb_tables()") == "1";
        return exists ? value_of(observer, "SELECT count(*) || ' ' || sum(n) FROM t") : "none";
    };
    struct Case {
        std::string set_up;
        std::string statement;
        std::string after;
    };
    const std::string fill = "CREATE OR REPLACE TABLE t AS SELECT i AS n FROM range(5000) AS r(i)";
    for (const auto& [set_up, statement, after] :
         {Case{"DROP TABLE IF EXISTS t", fill, "5000 12497500"},
          Case{fill, "UPDATE t SET n = 0 WHERE n < 1000", "5000 11998000"},
          Case{fill, "INSERT OVERWRITE t VALUES (7)", "1 7"}, Case{fill, "DROP TABLE IF EXISTS t", "none"}}) {
        int operation = 0;
        for (bool has_failed = true; has_failed; ++operation) {
            observer.execute(set_up);
            const auto before = digest();
            store->fail_at(operation);
            const auto error = error_of([&] { session.execute(statement); });
            has_failed = store->has_failed();
            store->disarm();
            const auto found = digest();
            EXPECT_TRUE(found == after || (found == before && mentions(error, "the disk failed")))
                << statement << " at operation " << operation << " gave " << found << ": " << error;
            session.execute(statement);
            EXPECT_EQ(digest(), after);
        }
        EXPECT_GT(operation, 3);
    }
}

TEST_F(SessionTest, ConcurrentWritersLoseNothing) {
    constexpr int kWriters = 4;
    Session session(folder);
    session.execute("CREATE TABLE counter AS SELECT 0 AS n");
    std::vector<std::jthread> writers;
    for (int writer = 0; writer < kWriters; ++writer) {
        writers.emplace_back([&] {
            Session own(folder);
            own.execute("CREATE TABLE IF NOT EXISTS event (n INT)");
            own.execute("CREATE TABLE IF NOT EXISTS claim (n INT PRIMARY KEY)");
            for (int round = 0; round < 20; ++round) {
                own.execute("UPDATE counter SET n = n + 1");
                own.execute("INSERT INTO event VALUES (1)");
                own.execute("INSERT OR IGNORE INTO claim VALUES ($1)", {{"1", duckdb::Value(round)}});
            }
        });
    }
    writers.clear();
    EXPECT_EQ(value_of(session, "SELECT [(FROM counter), (SELECT count(*) FROM event), (SELECT count(*) FROM claim)]"),
              "[80, 80, 20]");
}

TEST_F(SessionTest, ATransactionReadsOneSnapshotAndReportsItsConflict) {
    Session first(folder);
    Session second(folder);
    first.execute("CREATE TABLE t AS SELECT 1 AS n");
    first.execute("BEGIN");
    EXPECT_EQ(value_of(first, "FROM t"), "1");
    second.execute("UPDATE t SET n = 2");
    EXPECT_EQ(value_of(first, "FROM t"), "1");
    first.execute("UPDATE t SET n = n + 10");
    EXPECT_TRUE(mentions(error_of([&] { first.execute("COMMIT"); }), "another writer changed the table"));
    EXPECT_EQ(value_of(first, "FROM t"), "2");
}

TEST_F(SessionTest, SkipsFilesByTheirStatistics) {
    Session session(folder);
    session.execute(
        "CREATE TABLE t (n BIGINT, day DATE, name STRING, price DECIMAL(9, 2), x DOUBLE, seen TIMESTAMPTZ)");
    for (int file = 0; file < 4; ++file) {
        session.execute(fmt::format(
            "INSERT INTO t SELECT {0}, DATE '2020-01-01' + {0}, 'n{0}', {0}.25, {0} / 3, to_timestamp({0})", file));
    }
    for (const auto* filter : {"n = 2", "day > '2020-01-03'", "name = 'n1'", "price < 1", "x > 0.9",
                               "seen = '1970-01-01 00:00:02+00'", "n IN (SELECT max(i) FROM range(2) AS r(i))"}) {
        const auto plan = Session(folder).execute(fmt::format("EXPLAIN ANALYZE FROM t WHERE {}", filter));
        EXPECT_TRUE(mentions(plan->GetValue(1, 0).ToString(), "1 of 4")) << filter;
    }
}

TEST_F(SessionTest, ListsAndDropsATableThatCannotBeRead) {
    Session(folder).execute("CREATE TABLE t (n INT)");
    const auto location = Session(folder).execute("DESCRIBE DETAIL t")->GetValue(5, 0).ToString();
    std::ofstream(fmt::format("{}/_delta_log/{:020}.json", location, 0)) << "damage";
    Session session(folder);
    EXPECT_TRUE(mentions(error_of([&] { session.execute("FROM t"); }), location));
    EXPECT_EQ(value_of(session, "SHOW TABLES"), "t");
    session.execute("DROP TABLE t");
    EXPECT_EQ(session.execute("SHOW TABLES")->RowCount(), 0);
}

TEST_F(SessionTest, ReplacesAnInvalidatedInstanceAndKeepsItsSettings) {
    Session session(folder);
    session.execute("CREATE SCHEMA s");
    session.execute("USE s");
    session.execute("SET TimeZone = 'Asia/Tokyo'");
    session.execute("CREATE TABLE t AS SELECT TIMESTAMPTZ '2020-01-01 00:00:00+00' AS seen");
    duckdb::ValidChecker::Invalidate(*session.connection().context->db, "an internal error");
    EXPECT_EQ(value_of(session, "SELECT hour(seen) FROM t"), "9");
}

TEST_F(SessionTest, RefusesALakeThatIsNoFolder) {
    std::ofstream(folder) << "text";
    EXPECT_TRUE(mentions(error_of([&] { Session(folder).cancel(); }), "Not a directory"));
    EXPECT_TRUE(mentions(error_of([] { Session("ftp://127.0.0.1/lake").cancel(); }), "ftp:// is not supported"));
}

TEST(SplitStatementsTest, SplitsOnlyOutsideQuotesAndComments) {
    EXPECT_EQ(split_statements("a ';' \";\" E'\\';' $x$;$x$ $1 /* ; /* ; */ ; */ b;; -- ;\n c -- ;"),
              (std::vector<std::string>{"a ';' \";\" E'\\';' $x$;$x$ $1 /* ; /* ; */ ; */ b", "c"}));
    EXPECT_TRUE(ends_statement("a; -- done"));
    for (const auto* open : {"", "a", "a ';", "a $$;", "a; /* ", "a -- ;"}) EXPECT_FALSE(ends_statement(open)) << open;
}

TEST(DialectTest, QuotesDefaultOnlyAsTheNameOfASchema) {
    EXPECT_EQ(to_duckdb_dialect("FROM DEFAULT.t, default . \"u\""), R"(FROM "default".t, "default" . "u")");
    for (const auto* kept : {"CREATE TABLE t (x REAL DEFAULT .5)", "UPDATE t SET x = DEFAULT", "SELECT 'default.t'",
                             "SET schema TO DEFAULT", "INSERT INTO t DEFAULT VALUES"}) {
        EXPECT_EQ(to_duckdb_dialect(kept), kept);
    }
}

}  // namespace
}  // namespace upwell
