#include "sql/view_statements.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "catalog/servers.hpp"
#include "sql/clauses.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/redefinition.hpp"
#include "sql/settings.hpp"
#include "sql/view_clauses.hpp"
#include "sql/view_history.hpp"
#include "sql/view_query.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

constexpr auto kError = duckdb::ExceptionType::BINDER;
constexpr auto kStreamingPolicy = "a streaming table has no refresh policy";

Caller caller_of(Statement& statement) {
    if (!statement.parameters.empty())
        fail(duckdb::ExceptionType::INVALID_INPUT, "a statement about a materialized view takes no parameters");
    return {statement.activity};
}

void start_schedule(Statement& statement, ViewClauses& clauses) {
    if (clauses.schedule && clauses.schedule->kind != Schedule::Kind::Manual)
        clauses.schedule->set_ms = statement.engine.catalog().host().clock->now_ms();
}

// A partitioned view gets the values of its settings at each refresh, and any other view now.
void settle_settings(Statement& statement, const ViewClauses& clauses, NewView& view) {
    auto& definition = view.definition;
    definition.settings = settings_for_query(statement.context(), definition.query);
    for (const auto& [name, value] : clauses.switches) apply_switch(definition.settings, name, value);
    const auto names = settings_read_by(statement.context(), definition.query);
    view.options.is_parameterised = !names.empty() && !view.clauses.partition_by.empty() && !view.options.is_streaming;
    if (!view.options.is_parameterised) {
        for (const auto& [name, value] : settings_of(statement.context())) {
            if (names.contains(name)) definition.settings.variables.emplace(name, value);
        }
        return;
    }
    definition.parameters.assign(names.begin(), names.end());
    if (view.build == Build::Deferred && definition.policy != Policy::Partitions) return;
    fail(kError,
         "the partitions of {} are bound to the setting {}, so it needs BUILD DEFERRED and a policy other than PCT",
         view.name.text(), fmt::join(names, " and "));
}

// A query that differs from the stored one only in its spaces and comments is no new definition.
void keep_spelling(Statement& statement, NewView& view) {
    const auto existing = statement.engine.catalog().latest()->find_relation(view.name);
    if (!existing || existing->kind != ObjectKind::MaterializedView) return;
    const auto parsed = [&](const std::string& sql) {
        return statement.connection.ExtractStatements(sql).at(0)->ToString();
    };
    attempt([&] {
        const auto stored = definition_of(*statement.engine.catalog().table(*existing)->latest(), view.name).query;
        // `1 e1` and `1e1` have the same tokens.
        if (std::ranges::equal(tokenize(stored), tokenize(view.definition.query), {}, &Token::text, &Token::text) &&
            parsed(stored) == parsed(view.definition.query))
            view.definition.query = stored;
    });
}

std::pair<NewView, IfExists> read_create(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("CREATE");
    auto if_exists = cursor.accept("OR REPLACE") || cursor.accept("OR REFRESH") ? IfExists::Replace : IfExists::Fail;
    const bool is_dynamic_table = cursor.peek("DYNAMIC");
    const bool is_streaming = cursor.peek("STREAMING");
    read_kind(cursor);
    if (const auto at = cursor.offset();
        cursor.accept("IF NOT EXISTS") && std::exchange(if_exists, IfExists::Keep) == IfExists::Replace) {
        cursor.fail_at(at, duckdb::ExceptionType::PARSER, "OR REPLACE and IF NOT EXISTS cannot go together");
    }
    NewView view{.name = new_name(statement, cursor.qualified_name()),
                 .options = {.is_dynamic_table = is_dynamic_table, .is_streaming = is_streaming}};
    ViewClauses clauses;
    if (cursor.peek("(")) {
        cursor.list([&] {
            const auto& name = view.column_names.emplace_back(cursor.name());
            if (cursor.accept("COMMENT")) clauses.table.column_comments[name] = cursor.string();
        });
    }
    while (!cursor.accept("AS")) {
        if (cursor.accept("PRIMARY KEY")) {
            view.primary_key = cursor.names();
        } else if (cursor.accept("ALLOW LOSS")) {
            view.rebuild = Rebuild::AllowLoss;
        } else if (is_streaming && cursor.accept("KEEP ROWS")) {
            view.rebuild = Rebuild::KeepRows;
        } else if (!read_view_clause(statement, clauses)) {
            cursor.fail_expecting(
                "AS, PRIMARY KEY, REFRESH, SCHEDULE, TRIGGER ON UPDATE, TARGET LAG, VCLUSTER, BUILD, "
                "DISABLE REWRITE, PARTITIONED BY, CLUSTER BY, COMMENT, LIFECYCLE or TBLPROPERTIES");
        }
    }
    if (is_streaming && clauses.policy) fail(kError, kStreamingPolicy);
    view.definition = {.query = cursor.rest("a query"),
                       .policy = clauses.policy.value_or(is_streaming ? Policy::Streaming : Policy::Auto),
                       .renamed_columns = view.column_names.size()};
    view.clauses = clauses.table;
    view.build = clauses.build.value_or(Build::Immediate);
    if (if_exists == IfExists::Replace) keep_spelling(statement, view);
    settle_settings(statement, clauses, view);
    start_schedule(statement, clauses);
    clauses.apply_to(view.options);
    return {std::move(view), if_exists};
}

// No rows, unless the view has a schedule that nothing runs.
Result scheduled_result(Statement& statement, const ObjectName& name, const ViewOptions& options) {
    auto& catalog = statement.engine.catalog();
    if (options.schedule.kind == Schedule::Kind::Manual || options.is_suspended || !live_servers(catalog).empty())
        return no_result(statement);
    return record_result(
        statement, {{"notice", fmt::format("{} has a schedule, and no server runs it; start one with: upwell serve {}",
                                           name.text(), catalog.location())}});
}

void read_range(Statement& statement, const Column& column, PartitionSet& partitions) {
    auto& cursor = statement.cursor;
    const auto read_bound = [&](std::string_view word) {
        cursor.expect(word);
        cursor.expect("(");
        // StarRocks writes text in double quotes.
        const auto sql =
            cursor.next_is(TokenKind::QuotedName) ? quote_value(cursor.setting()) : cursor.until(")", "a value");
        cursor.expect(")");
        auto value = evaluate(statement, fmt::format("CAST({} AS {})", sql, column.type.ToString()));
        if (value.IsNull()) fail(kError, "the {} of a range of partitions cannot be NULL", word);
        return value;
    };
    const auto start = read_bound("START");
    partitions.range = {start, read_bound("END")};
    if (partitions.range->second < start) fail(kError, "the range of partitions ends before it starts");
}

void read_partitions(Statement& statement, RefreshRequest& request) {
    const auto& view = *request.view;
    const auto snapshot = statement.engine.catalog().table(view)->latest();
    const auto& table = snapshot->definition();
    if (table.partition_columns.empty()) fail(kError, "{} is not partitioned", view.name.text());
    const auto first = table.partition_columns.front();
    if (!view.options.is_parameterised && statement.cursor.peek("START"))
        return read_range(statement, table.schema[first], request.only.emplace());
    const auto values = read_partition(statement, view, table, GivenValues::Required).values;
    const auto needed = view.options.is_parameterised ? table.partition_columns : Positions{first};
    Partition partition;
    for (const auto column : needed) {
        if (!values.contains(column))
            fail(kError, "PARTITION needs a value for each of: {}", quote_names(names_at(table.schema, needed)));
        partition.values.push_back(values.at(column));
    }
    if (!view.options.is_parameterised) request.only = {{PartitionSet::text_of(values.at(first))}};
    if (view.options.is_parameterised) request.partition = std::move(partition);
    request.settings = settings_of(statement.context());
}

// What follows the name in REFRESH, or REBUILD.
std::pair<Caller, RefreshRequest> read_request(Statement& statement, const CatalogObjectPtr& view) {
    auto& cursor = statement.cursor;
    auto caller = caller_of(statement);
    RefreshRequest request{view};
    while (!cursor.at_end()) {
        if (cursor.accept("FULL") || cursor.accept("FORCE")) {
            request.extent = Extent::Everything;
        } else if (cursor.accept("ALLOW LOSS")) {
            request.rebuild = Rebuild::AllowLoss;
        } else if (cursor.accept("PARTITION")) {
            read_partitions(statement, request);
        } else if (cursor.accept("VCLUSTER")) {
            caller.vcluster = read_vcluster_name(cursor);
            statement.engine.catalog().latest()->vcluster_for_refreshes(*caller.vcluster);
        } else if (!cursor.accept("WITH SYNC MODE") && !cursor.accept("WITH ASYNC MODE") && !cursor.accept("SYNC") &&
                   !cursor.accept("ASYNC")) {
            cursor.fail_expecting("FULL, FORCE, PARTITION, VCLUSTER or the end of the statement");
        }
    }
    if (view->options.is_parameterised && !request.partition)
        fail(kError,
             "the partitions of {} are bound to settings, so a refresh names one, with PARTITION (column = value)",
             view->name.text());
    return {caller, std::move(request)};
}

Result run_refresh(Statement& statement, const CatalogObjectPtr& view) {
    const auto [caller, request] = read_request(statement, view);
    require_no_transaction(statement.context(), "REFRESH");
    std::vector<ValueRow> rows;
    for (const auto& each : statement.engine.refresher().refresh(caller, request))
        rows.push_back(outcome_row(each.view->name, each.record));
    return rows_result(statement, outcome_columns(), rows);
}

Result drop_partition(Statement& statement, const CatalogObjectPtr& view, IfMissing if_missing) {
    RefreshRequest request{view};
    const auto start = statement.cursor.offset();
    read_partitions(statement, request);
    statement.cursor.expect_end();
    if (!statement.engine.refresher().drop_partition(caller_of(statement), *view, request.partition.value()) &&
        if_missing == IfMissing::Fail)
        statement.cursor.fail_at(start, duckdb::ExceptionType::CATALOG, view->name.text() + " has no such partition");
    return no_result(statement);
}

// False if the ALTER is one that a table has too.
bool read_alteration(Statement& statement, ViewClauses& clauses, ViewOptions& options) {
    auto& cursor = statement.cursor;
    if (cursor.accept("SUSPEND") || cursor.accept("INACTIVE")) return options.is_suspended = true;
    if (cursor.accept("RESUME") || cursor.accept("ACTIVE")) {
        options.is_suspended = false;
    } else if (cursor.accept("DROP SCHEDULE") || cursor.accept("DROP TRIGGER")) {
        clauses.schedule = Schedule();
    } else if (cursor.peek("SET (")) {
        cursor.expect("SET");
        read_view_properties(statement, clauses);
    } else {
        if (!cursor.accept("SET") && !cursor.accept("ADD")) cursor.accept("ALTER");
        constexpr std::array kWords{"REFRESH",  "SCHEDULE",       "TRIGGER",         "TARGET LAG", "TARGET_LAG",
                                    "VCLUSTER", "ENABLE REWRITE", "DISABLE REWRITE", "PROPERTIES", "TBLPROPERTIES"};
        const auto is_next = [&](const char* word) { return cursor.peek(word); };
        if (std::ranges::none_of(kWords, is_next)) return false;
        while (std::ranges::any_of(kWords, is_next) && read_view_clause(statement, clauses)) {
        }
    }
    return true;
}

Result text_result(Statement& statement, const std::string& text) {
    std::vector<std::vector<Value>> rows;
    for (const auto& line : duckdb::StringUtil::Split(text, '\n')) rows.push_back({line});
    auto result = rows_result(statement, {{"plan", LogicalType::VARCHAR}}, rows);
    result->statement_type = duckdb::StatementType::EXPLAIN_STATEMENT;
    return result;
}

}  // namespace

CatalogObjectPtr read_view(Statement& statement) {
    if (!statement.cursor.accept("DYNAMIC TABLE") && !statement.cursor.accept("STREAMING TABLE"))
        statement.cursor.expect("MATERIALIZED VIEW");
    const auto name = statement.cursor.qualified_name();
    auto object = existing_relation(statement, name);
    if (object->kind == ObjectKind::MaterializedView) return object;
    statement.cursor.fail_at(
        name.offset, duckdb::ExceptionType::CATALOG,
        fmt::format("{} is a {}, not a materialized view", object->name.text(), kind_name(object->kind)));
}

bool is_refresh(TokenCursor cursor) {
    if (!cursor.accept("ALTER MATERIALIZED VIEW") && !cursor.accept("ALTER DYNAMIC TABLE"))
        return cursor.peek("REFRESH");
    cursor.accept("IF EXISTS");
    cursor.qualified_name();
    return cursor.peek("REBUILD");
}

Result create_view(Statement& statement) {
    const auto [view, if_exists] = read_create(statement);
    require_no_transaction(statement.context(), "CREATE MATERIALIZED VIEW");
    if (!statement.engine.refresher().create(caller_of(statement), view, if_exists)) return no_result(statement);
    return scheduled_result(statement, view.name, view.options);
}

Result refresh_view(Statement& statement) {
    statement.cursor.expect("REFRESH");
    return run_refresh(statement, read_view(statement));
}

Result alter_view(Statement& written, const CatalogObjectPtr& view) {
    auto statement = written;
    if (statement.cursor.accept("REBUILD")) return run_refresh(statement, view);
    if (view->options.is_parameterised) {
        if (statement.cursor.accept("DROP PARTITION")) return drop_partition(statement, view, IfMissing::Fail);
        if (statement.cursor.accept("DROP IF EXISTS PARTITION"))
            return drop_partition(statement, view, IfMissing::Ignore);
    }
    const auto change = statement.cursor.statement().substr(statement.cursor.offset());
    ViewClauses clauses;
    auto options = view->options;
    if (!read_alteration(statement, clauses, options)) return nullptr;
    statement.cursor.expect_end();
    if (options.is_streaming && clauses.policy) fail(kError, kStreamingPolicy);
    start_schedule(statement, clauses);
    clauses.apply_to(options);
    QuerySettings settings;
    for (const auto& [name, value] : clauses.switches) apply_switch(settings, name, value);
    if (clauses.build || settings != QuerySettings() ||
        (clauses.policy == Policy::Partitions && options.is_parameterised))
        fail(kError, "that would change what {} means; use CREATE OR REPLACE", view->name.text());

    auto& catalog = statement.engine.catalog();
    catalog.latest()->vcluster_for_refreshes(options.vcluster);
    if (!clauses.table.properties.empty()) {
        Redefinition table(statement, *view);
        clauses.table.apply_to(table.definition());
        table.commit({"SET TBLPROPERTIES", {{"change", change}}});
    }
    if (clauses.policy) statement.engine.refresher().set_policy(*view, *clauses.policy);
    if (options == view->options) return no_result(statement);
    catalog.update(*view, [&](CatalogObject& object) { object.options = options; });
    const bool starts = clauses.schedule || view->options.is_suspended;
    return starts ? scheduled_result(statement, view->name, options) : no_result(statement);
}

Result check_view(Statement& statement) {
    statement.cursor.expect("CHECK");
    const auto view = read_view(statement);
    statement.cursor.expect_end();
    if (view->options.is_streaming)
        fail(kError, "{} is a streaming table, whose rows need not be those of its query run afresh",
             view->name.text());
    const auto [rows, missing, extra] = statement.engine.refresher().check(caller_of(statement), view);
    const LogicalType count = LogicalType::BIGINT;
    return rows_result(statement,
                       {{"name", LogicalType::VARCHAR},
                        {"matches", LogicalType::BOOLEAN},
                        {"rows", count},
                        {"missing_rows", count},
                        {"extra_rows", count}},
                       {{view->name.text(), Value::BOOLEAN(missing + extra == 0), Value::UBIGINT(rows),
                         Value::UBIGINT(missing), Value::UBIGINT(extra)}});
}

Result explain_create_view(Statement& statement) {
    statement.cursor.expect("EXPLAIN");
    return text_result(statement,
                       statement.engine.refresher().explain_create(caller_of(statement), read_create(statement).first));
}

Result explain_refresh(Statement& statement) {
    statement.cursor.expect("EXPLAIN");
    const bool runs = statement.cursor.accept("ANALYZE");
    statement.cursor.expect("REFRESH");
    const auto [caller, request] = read_request(statement, read_view(statement));
    auto& refresher = statement.engine.refresher();
    if (!runs) return text_result(statement, refresher.explain_refresh(caller, request));
    require_no_transaction(statement.context(), "REFRESH");
    return text_result(statement, refresher.analyze_refresh(caller, request));
}

}  // namespace upwell
