#include "sql/view_clauses.hpp"

#include "base/cron.hpp"
#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "sql/clauses.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/moments.hpp"
#include "sql/settings.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;
using Kind = Schedule::Kind;

constexpr auto kError = duckdb::ExceptionType::BINDER;

Policy read_policy(TokenCursor& cursor) {
    for (const auto policy : {Policy::Auto, Policy::Strict, Policy::Incremental, Policy::Full, Policy::Partitions}) {
        if (cursor.accept(policy_name(policy))) return policy;
    }
    cursor.fail_expecting("AUTO, INCREMENTAL, INCREMENTAL STRICT, PCT or FULL");
}

// Of `[INTERVAL] 10 MINUTE`, where the number or both may be in quotes.
int64_t read_span(TokenCursor& cursor) {
    constexpr int64_t kMostUnits = 1'000'000;
    cursor.accept("INTERVAL");
    const auto start = cursor.offset();
    auto words = cursor.next_is(TokenKind::String) ? StringUtil::Split(cursor.string(), " ")
                                                   : duckdb::vector<std::string>{std::to_string(cursor.integer())};
    if (words.size() == 1) words.push_back(cursor.name());
    const auto count = words.size() == 2 ? whole_number(words[0]).value_or(0) : 0;
    const auto unit_ms = words.size() == 2 ? unit_length(words[1]) : std::nullopt;
    if (count >= 1 && count <= kMostUnits && unit_ms) return count * *unit_ms;
    cursor.fail_at(
        start, kError,
        fmt::format("expected from 1 to {} SECONDS, MINUTES, HOURS, DAYS or WEEKS; for months, use SCHEDULE CRON",
                    kMostUnits));
}

Schedule cron_schedule(Statement& statement, const std::string& expression, std::string time_zone) {
    if (time_zone.empty()) time_zone = QuerySettings::of(statement.context()).options.at("TimeZone");
    if (!Cron(expression, time_zone).next_after(statement.engine.catalog().host().clock->now_ms()))
        fail(kError, "the cron expression {} has no time to come", quote_value(expression));
    return {.kind = Kind::Cron, .cron = expression, .time_zone = time_zone};
}

// What may follow REFRESH, REFRESH ASYNC or SCHEDULE.
std::optional<Schedule> read_timing(Statement& statement) {
    auto& cursor = statement.cursor;
    if (cursor.accept("CRON")) {
        const auto expression = cursor.setting();
        return cron_schedule(statement, expression, cursor.accept("AT TIME ZONE") ? cursor.setting() : "");
    }
    Schedule schedule{Kind::Interval};
    if (cursor.accept("START")) {
        const bool is_enclosed = cursor.accept("(");
        if (!is_enclosed) cursor.expect("WITH");
        cursor.accept("TIMESTAMP");
        schedule.start_ms = to_time_ms(statement.context(), duckdb::Value(cursor.setting()), "START");
        if (is_enclosed) cursor.expect(")");
    }
    if (!cursor.accept("EVERY") && !cursor.peek("INTERVAL")) {
        if (schedule.start_ms) cursor.fail_expecting("EVERY or INTERVAL");
        return std::nullopt;
    }
    const bool is_enclosed = cursor.accept("(");
    schedule.period_ms = read_span(cursor);
    if (is_enclosed) cursor.expect(")");
    return schedule;
}

void read_refresh_clause(Statement& statement, ViewClauses& clauses) {
    auto& cursor = statement.cursor;
    const auto start = cursor.offset();
    if (cursor.accept("POLICY")) clauses.policy = read_policy(cursor);
    if (cursor.accept("DEFERRED")) clauses.build = Build::Deferred;
    if (cursor.accept("IMMEDIATE")) clauses.build = Build::Immediate;
    if (cursor.accept("MANUAL")) {
        clauses.schedule = Schedule();
    } else if (cursor.accept("ASYNC") || cursor.accept("ON COMMIT")) {
        clauses.schedule = read_timing(statement).value_or(Schedule{Kind::OnCommit});
    } else if (auto schedule = read_timing(statement)) {
        clauses.schedule = std::move(schedule);
    }
    if (cursor.offset() == start && !cursor.peek("VCLUSTER") && !cursor.peek("SCHEDULE"))
        cursor.fail_expecting("POLICY, INTERVAL, ASYNC, MANUAL, DEFERRED or IMMEDIATE");
}

bool read_schedule(Statement& statement, ViewClauses& clauses) {
    auto& cursor = statement.cursor;
    if (cursor.accept("REFRESH")) {
        read_refresh_clause(statement, clauses);
    } else if (cursor.accept("SCHEDULE")) {
        cursor.accept("REFRESH");
        clauses.schedule = read_timing(statement);
        if (!clauses.schedule) cursor.fail_expecting("EVERY or CRON");
    } else if (cursor.accept("TRIGGER ON UPDATE")) {
        clauses.schedule = {Kind::OnCommit, cursor.accept("AT MOST EVERY") ? read_span(cursor) : 0};
    } else if (cursor.accept("TARGET LAG") || cursor.accept("TARGET_LAG")) {
        cursor.accept("=");
        clauses.schedule = cursor.accept("DOWNSTREAM") ? Schedule() : Schedule{Kind::TargetLag, read_span(cursor)};
    } else {
        return false;
    }
    return true;
}

// StarRocks' clauses for how rows are laid out.
bool read_layout(TokenCursor& cursor, TableClauses& clauses) {
    if (cursor.accept("PARTITION BY")) {
        const auto read_column = [&] {
            clauses.partition_by.push_back(cursor.name());
            if (cursor.peek("("))
                refuse_unsupported("partitioning by an expression",
                                   "give it a name in the query, and partition by that");
        };
        cursor.peek("(") ? cursor.list(read_column) : read_column();
    } else if (cursor.accept("ORDER BY")) {
        clauses.cluster_by = cursor.names();
    } else if (cursor.accept("DISTRIBUTED BY")) {
        if (cursor.accept("HASH")) cursor.names();
        cursor.accept("RANDOM");
        if (cursor.accept("BUCKETS")) cursor.integer();
    } else {
        return false;
    }
    return true;
}

}  // namespace

void ViewClauses::apply_to(ViewOptions& options) const {
    options.schedule = schedule.value_or(options.schedule);
    options.vcluster = vcluster.value_or(options.vcluster);
    options.allows_rewrite = allows_rewrite.value_or(options.allows_rewrite);
    if (!options.is_parameterised || options.schedule.kind == Kind::Manual) return;
    fail(kError,
         "a view whose partitions are bound to settings has no schedule, because each refresh names its partition");
}

std::string read_vcluster_name(TokenCursor& cursor) { return StringUtil::Lower(cursor.name()); }

void read_view_properties(Statement& statement, ViewClauses& clauses) {
    std::optional<Schedule> automatic;
    bool is_automatic = false;
    statement.cursor.list([&] {
        const auto key = statement.cursor.setting();
        statement.cursor.expect("=");
        const auto value = statement.cursor.setting();
        TokenCursor inner(value);
        const auto is = [&](const char* name) { return StringUtil::CIEquals(key, name); };
        if (is("refresh_mode")) {
            clauses.policy.reset();
            attempt([&] { clauses.policy = read_policy(inner); });
            if (!clauses.policy || !inner.at_end())
                fail(kError, "'refresh_mode' is {}, and not AUTO, INCREMENTAL, PCT or FULL", quote_value(value));
        } else if (is("refresh_job_settings")) {
            while (!inner.at_end()) {
                if (!inner.accept(";")) clauses.switches.push_back(read_switch(inner));
            }
        } else if (is("enable_auto_refresh")) {
            is_automatic = inner.accept("true");
            if (!is_automatic) inner.expect("false");
            clauses.schedule = Schedule();
        } else if (is("refresh_interval_minutes")) {
            const auto span = fmt::format("{} MINUTES", inner.integer());
            TokenCursor minutes(span);
            automatic = {Kind::Interval, read_span(minutes)};
        } else if (is("refresh_cron")) {
            automatic = cron_schedule(statement, inner.rest("a cron expression"), "");
        } else {
            return void(clauses.table.properties.emplace_back(key, value));
        }
        inner.expect_end();
    });
    if (is_automatic && !automatic)
        fail(kError, "'enable_auto_refresh' needs 'refresh_interval_minutes' or 'refresh_cron' beside it");
    if (automatic && !clauses.schedule)
        fail(kError, "a schedule among the properties needs 'enable_auto_refresh' beside it");
    if (is_automatic) clauses.schedule = automatic;
}

bool read_view_clause(Statement& statement, ViewClauses& clauses) {
    auto& cursor = statement.cursor;
    if (cursor.accept("TBLPROPERTIES") || cursor.accept("PROPERTIES")) {
        read_view_properties(statement, clauses);
    } else if (cursor.accept("VCLUSTER")) {
        clauses.vcluster = read_vcluster_name(cursor);
    } else if (cursor.accept("BUILD")) {
        clauses.build = cursor.accept("IMMEDIATE") ? Build::Immediate : Build::Deferred;
        if (clauses.build == Build::Deferred) cursor.expect("DEFERRED");
    } else if (const bool is_on = cursor.accept("ENABLE REWRITE"); is_on || cursor.accept("DISABLE REWRITE")) {
        clauses.allows_rewrite = is_on;
    } else if (const auto declared = read_table_clause(cursor, clauses.table)) {
        if (!declared->empty())
            fail(duckdb::ExceptionType::PARSER,
                 "the query gives the columns their types, so PARTITIONED BY takes only names");
    } else {
        const auto start = cursor.offset();
        const auto earlier = clauses.schedule;
        if (!read_schedule(statement, clauses)) return read_layout(cursor, clauses.table);
        if (earlier && earlier->kind != Kind::Manual && earlier != clauses.schedule)
            cursor.fail_at(start, kError, "a view has one schedule, and this is a second");
    }
    return true;
}

std::string options_sql(const ViewOptions& options) {
    std::string sql = options.is_parameterised ? "\nBUILD DEFERRED" : "";
    if (options.schedule.kind != Kind::Manual) sql += "\n" + options.schedule.sql();
    if (options.vcluster != kDefaultVcluster) sql += "\nVCLUSTER " + quote_name(options.vcluster);
    return options.allows_rewrite ? sql : sql + "\nDISABLE REWRITE";
}

}  // namespace upwell
