// Several sessions on one lake, each on its own thread. `./dev sanitize thread` runs these under TSan.
#include <latch>
#include <thread>

#include "lake_fixture.hpp"
#include "sql/session.hpp"

namespace upwell {
namespace {

// In a script, a SELECT is an assertion that gives true, and a CHECK must match.
void run_script(Session& session, const std::string& script) {
    for (const auto& sql : split_statements(script)) {
        const auto result = session.execute(sql);
        if (!sql.starts_with("SELECT") && !sql.starts_with("CHECK")) continue;
        const size_t verdict = sql.starts_with("CHECK") ? 1 : 0;
        EXPECT_EQ(result->GetValue(verdict, 0).ToString(), "true") << sql;
    }
}

// Each copy repeats the script in a session of its own, where getvariable('round') counts from 0.
struct Actor {
    std::string script;
    int copies = 1;
    // If absent, until the actors that have a count are done.
    std::optional<int> rounds;
};

struct Scenario {
    std::string name;
    std::string before;
    std::vector<Actor> actors;
    std::string after;
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

std::vector<Scenario> scenarios() {
    return {
        {"CountersLoseNoUpdate",
         "CREATE TABLE counter AS SELECT range AS id, 0 AS n FROM range(2); CREATE TABLE event (n INT)",
         {{"UPDATE counter SET n = n + 1", 3, 8},
          {"INSERT INTO event VALUES (1), (-1)", 2, 10},
          {"SELECT min(n) = max(n) FROM counter; SELECT coalesce(sum(n), 0) = 0 FROM event"}},
         "SELECT list(n) = [24, 24] FROM counter; SELECT count(*) = 40 FROM event"},

        // Every commit leaves the sum at zero. The table is large enough for deletion vectors.
        {"ViewsShowWholeCommits",
         R"(CREATE TABLE account AS SELECT range AS id, range % 10 AS branch, 0 AS balance FROM range(5000);
            CREATE TABLE branch AS SELECT range AS branch, range % 3 AS region FROM range(10);
            CREATE MATERIALIZED VIEW by_region REFRESH POLICY INCREMENTAL STRICT AS
                SELECT region, sum(balance) AS balance FROM account JOIN branch USING (branch) GROUP BY region;
            CREATE MATERIALIZED VIEW total AS SELECT sum(balance) AS balance FROM by_region)",
         {{"UPDATE account SET balance = balance + if(id % 2 = 0, 1, -1) WHERE id // 2 = getvariable('round')", 2, 6},
          {"UPDATE branch SET region = region + 1 WHERE branch = getvariable('round')", 1, 4},
          {"REFRESH MATERIALIZED VIEW total", 2},
          {R"(SELECT sum(balance) = 0 AND count(*) = 5000 FROM account;
              SELECT sum(balance) = 0 FROM by_region;
              SELECT balance = 0 FROM total)"}},
         R"(SELECT sum(abs(balance)) = 24 FROM account;
            REFRESH MATERIALIZED VIEW total;
            CHECK MATERIALIZED VIEW by_region;
            CHECK MATERIALIZED VIEW total)"},

        // With no retention, only leases and views keep a file from the clean-up.
        {"CleanUpTakesNothingThatIsNeeded",
         R"(CREATE TABLE account PARTITIONED BY (branch) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS
                SELECT range AS id, range // 3000 AS branch, 0 AS balance FROM range(6000);
            CREATE TABLE event (n INT);
            CREATE MATERIALIZED VIEW total REFRESH POLICY INCREMENTAL STRICT AS
                SELECT sum(balance) AS balance, max(balance) AS top FROM account)",
         {{"UPDATE account SET balance = balance + if(id % 2 = 0, 1, -1) WHERE id // 2 = getvariable('round')", 2, 8},
          {"INSERT INTO event (n) VALUES (1)", 1, 20},
          {"OPTIMIZE account; ALTER TABLE event ADD COLUMN spare INT; ALTER TABLE event DROP COLUMN spare", 1, 4},
          {"CREATE OR REPLACE MATERIALIZED VIEW events REFRESH POLICY INCREMENTAL STRICT AS SELECT sum(n) FROM event;"
           "REFRESH MATERIALIZED VIEW events",
           1, 4},
          {"REFRESH MATERIALIZED VIEW total", 2},
          {"VACUUM RETAIN 0 HOURS", 2},
          {"BEGIN; SELECT balance = 0 FROM total; SELECT sum(balance) = 0 FROM account; SELECT count(id) = 6000 FROM "
           "account; COMMIT"}},
         R"(SELECT sum(abs(balance)) = 32 FROM account;
            SELECT sum(n) = 20 FROM event;
            REFRESH MATERIALIZED VIEW total;
            CHECK MATERIALIZED VIEW total)"},

        // Its sides are refreshed side by side, in two vclusters.
        {"ADiamondShowsOneMoment",
         R"(CREATE TABLE entry AS SELECT 1 AS n;
            CREATE VCLUSTER other CONCURRENCY 1;
            CREATE MATERIALIZED VIEW plus AS SELECT sum(n) AS n FROM entry;
            CREATE MATERIALIZED VIEW minus VCLUSTER other AS SELECT sum(-n) AS n FROM entry;
            CREATE MATERIALIZED VIEW gap AS SELECT plus.n + minus.n AS n FROM plus, minus)",
         {{"INSERT INTO entry VALUES (1)", 1, 20},
          {"REFRESH MATERIALIZED VIEW gap; SELECT n = 0 FROM gap", 2},
          {"REFRESH MATERIALIZED VIEW minus"},
          {"SELECT (SELECT sum(n) FROM entry) = (SELECT count(*) FROM entry)"}},
         "REFRESH MATERIALIZED VIEW gap; SELECT n = 21 FROM plus"},

        {"AStreamTakesEachRowOnce",
         "CREATE TABLE event (n INT); CREATE STREAMING TABLE taken AS FROM stream(event)",
         {{"INSERT INTO event VALUES (1)", 2, 20}, {"REFRESH STREAMING TABLE taken", 3}, {"VACUUM RETAIN 0 HOURS"}},
         "REFRESH STREAMING TABLE taken; SELECT count(*) = 40 FROM taken"},

        {"NamesComeAndGo",
         "CREATE TABLE pair AS SELECT 1 AS n UNION ALL SELECT -1",
         {{"CREATE TABLE IF NOT EXISTS shared (n INT); INSERT INTO shared VALUES (1)", 2, 4},
          {"CREATE OR REPLACE TABLE pair AS SELECT 2 AS n UNION ALL SELECT -2", 1, 4},
          {"CREATE SCHEMA brief; CREATE TABLE brief.t AS FROM pair; DROP SCHEMA brief CASCADE", 1, 4},
          {"SELECT count(*) = 2 AND sum(n) = 0 FROM pair"}},
         "SELECT count(*) = 8 FROM shared"},

        // Enough rows and files that scans, writes, probes and index builds each use several threads.
        {"LargeStatementsRunInParallel",
         R"(CREATE TABLE item AS SELECT range AS id, range % 1000 AS kind FROM range(140000);
            INSERT INTO item SELECT id + 140000, kind FROM item;
            CREATE TABLE kind AS SELECT range AS kind, range AS price FROM range(1000);
            CREATE MATERIALIZED VIEW priced REFRESH POLICY INCREMENTAL STRICT AS FROM item JOIN kind USING (kind))",
         {{R"(UPDATE kind SET price = price + 1 WHERE kind < 400;
              DELETE FROM item WHERE id % 7 = 0;
              REFRESH MATERIALIZED VIEW priced)",
           1, 1},
          {R"(CREATE MATERIALIZED VIEW lowest AS SELECT kind, min(id) AS id FROM item GROUP BY kind;
              CREATE TABLE copied AS FROM item;
              SELECT count(id) IN (280000, 240000) FROM copied)",
           1, 1}},
         R"(REFRESH MATERIALIZED VIEW lowest;
            CHECK MATERIALIZED VIEW lowest;
            SELECT (count(*), sum(price)) = (SELECT (count(*), sum(price)) FROM item JOIN kind USING (kind))
            FROM priced)"},
    };
}

class ConcurrencyTest : public ScratchTest {
protected:
    // More threads than a small machine would get.
    std::unique_ptr<Session> open() const {
        auto session = std::make_unique<Session>(folder);
        session->execute("SET threads = 4");
        return session;
    }
};

class ConcurrencyScenario : public ConcurrencyTest, public testing::WithParamInterface<Scenario> {
protected:
    void play(const Actor& actor, std::latch& start, const std::stop_token& stop) const {
        std::unique_ptr<Session> session;
        const auto error = error_of([&] { session = open(); });
        start.arrive_and_wait();
        ASSERT_TRUE(session) << error;
        for (int round = 0; actor.rounds ? round < *actor.rounds : round == 0 || !stop.stop_requested(); ++round) {
            const auto script = fmt::format("SET VARIABLE round = {}; {}", round, actor.script);
            ASSERT_EQ(error_of([&] { run_script(*session, script); }), "(no error)") << script;
        }
    }
};

TEST_P(ConcurrencyScenario, KeepsItsAssertions) {
    const auto& scenario = GetParam();
    const auto session = open();
    run_script(*session, scenario.before);

    int threads = 0;
    for (const auto& actor : scenario.actors) threads += actor.copies;
    std::latch start(threads);
    std::vector<std::jthread> counted;
    std::vector<std::jthread> endless;
    for (const auto& actor : scenario.actors) {
        for (int copy = 0; copy < actor.copies; ++copy) {
            (actor.rounds ? counted : endless).emplace_back([&](const std::stop_token& stop) {
                play(actor, start, stop);
            });
        }
    }
    counted.clear();
    endless.clear();
    run_script(*session, scenario.after);
}

INSTANTIATE_TEST_SUITE_P(All, ConcurrencyScenario, testing::ValuesIn(scenarios()), testing::PrintToStringParamName());

TEST_F(ConcurrencyTest, AnotherThreadWatchesAndCancels) {
    const auto session = open();
    run_script(*session, R"(
        CREATE TABLE t AS SELECT range AS n FROM range(10);
        CREATE MATERIALIZED VIEW triples AS
            SELECT count(*) FROM t a, t b, t c WHERE hash(a.n, b.n, c.n) % 2 = 0;
        INSERT INTO t FROM range(10, 100000))");

    // None of these would end.
    for (const auto* sql : {"FROM t a, t b, t c WHERE hash(a.n, b.n, c.n) = 0",
                            "INSERT INTO t SELECT a.n FROM t a, t b, t c WHERE hash(a.n, b.n, c.n) % 1000 = 0",
                            "REFRESH MATERIALIZED VIEW triples", "REFRESH MATERIALIZED VIEW triples FULL",
                            "CREATE MATERIALIZED VIEW more AS SELECT max(a.n + b.n * c.n) FROM t a, t b, t c"}) {
        const std::jthread watcher([&](const std::stop_token& stop) {
            constexpr int kLooksBeforeCancelling = 50;
            for (int looks = 0; !stop.stop_requested(); ++looks) {
                const double progress = session->progress().value_or(0);
                EXPECT_TRUE(progress >= 0 && progress <= 1) << progress;
                if (looks >= kLooksBeforeCancelling) session->cancel();
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            }
        });
        EXPECT_TRUE(mentions(error_of([&] { session->execute(sql); }), "Interrupted")) << sql;
    }
    run_script(*session, R"(
        SELECT count(*) = 100000 FROM t;
        DELETE FROM t WHERE n >= 20;
        REFRESH MATERIALIZED VIEW triples;
        CHECK MATERIALIZED VIEW triples)");
}

}  // namespace
}  // namespace upwell
