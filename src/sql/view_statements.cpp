#include "sql/view_statements.hpp"

#include "base/error.hpp"
#include "refresh/refresher.hpp"
#include "sql/clauses.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/view_history.hpp"
#include "sql/view_query.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

Caller caller_of(Statement& statement) {
    if (!statement.parameters.empty())
        fail(duckdb::ExceptionType::INVALID_INPUT, "a statement about a materialized view takes no parameters");
    return {statement.context(), statement.activity};
}

Policy read_policy(TokenCursor& cursor) {
    for (const auto policy : {Policy::Auto, Policy::Strict, Policy::Incremental, Policy::Full}) {
        if (cursor.accept(policy_name(policy))) return policy;
    }
    cursor.fail_expecting("AUTO, INCREMENTAL, INCREMENTAL STRICT or FULL");
}

std::pair<NewView, IfExists> read_create(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("CREATE");
    auto if_exists = cursor.accept("OR REPLACE") ? IfExists::Replace : IfExists::Fail;
    cursor.expect("MATERIALIZED VIEW");
    if (const auto at = cursor.offset();
        cursor.accept("IF NOT EXISTS") && std::exchange(if_exists, IfExists::Keep) == IfExists::Replace) {
        cursor.fail_at(at, duckdb::ExceptionType::PARSER, "OR REPLACE and IF NOT EXISTS cannot go together");
    }
    NewView view{new_name(statement, cursor.qualified_name())};
    if (cursor.peek("(")) {
        cursor.list([&] {
            const auto& name = view.column_names.emplace_back(cursor.name());
            if (cursor.accept("COMMENT")) view.clauses.column_comments[name] = cursor.string();
        });
    }
    view.definition.renamed_columns = view.column_names.size();
    while (!cursor.accept("AS")) {
        if (cursor.accept("PRIMARY KEY")) {
            view.primary_key = cursor.names();
        } else if (cursor.accept("REFRESH POLICY")) {
            view.definition.policy = read_policy(cursor);
        } else if (const auto declared = read_table_clause(cursor, view.clauses); !declared) {
            cursor.fail_expecting(
                "AS, PRIMARY KEY, REFRESH POLICY, PARTITIONED BY, CLUSTER BY, COMMENT, LIFECYCLE or TBLPROPERTIES");
        } else if (!declared->empty()) {
            fail(duckdb::ExceptionType::PARSER,
                 "the query gives the columns their types, so PARTITIONED BY takes only names");
        }
    }
    view.definition.query = cursor.rest("a query");
    view.definition.settings = settings_for_query(statement.context(), view.definition.query);
    return {std::move(view), if_exists};
}

CatalogObjectPtr read_view(Statement& statement) {
    statement.cursor.expect("MATERIALIZED VIEW");
    const auto name = statement.cursor.qualified_name();
    auto object = existing_relation(statement, name);
    if (object->kind == ObjectKind::MaterializedView) return object;
    statement.cursor.fail_at(
        name.offset, duckdb::ExceptionType::CATALOG,
        fmt::format("{} is a {}, not a materialized view", object->name.text(), kind_name(object->kind)));
}

std::pair<CatalogObjectPtr, Extent> read_refresh(Statement& statement) {
    statement.cursor.expect("REFRESH");
    auto view = read_view(statement);
    const auto extent = statement.cursor.accept("FULL") ? Extent::Everything : Extent::Changes;
    statement.cursor.expect_end();
    return {std::move(view), extent};
}

Result text_result(Statement& statement, const std::string& text) {
    std::vector<std::vector<Value>> rows;
    for (const auto& line : duckdb::StringUtil::Split(text, '\n')) rows.push_back({line});
    auto result = rows_result(statement, {{"plan", LogicalType::VARCHAR}}, rows);
    result->statement_type = duckdb::StatementType::EXPLAIN_STATEMENT;
    return result;
}

}  // namespace

Result create_view(Statement& statement) {
    const auto [view, if_exists] = read_create(statement);
    require_no_transaction(statement.context(), "CREATE MATERIALIZED VIEW");
    statement.engine.refresher().create(caller_of(statement), view, if_exists);
    return no_result(statement);
}

Result refresh_view(Statement& statement) {
    const auto [view, extent] = read_refresh(statement);
    require_no_transaction(statement.context(), "REFRESH");
    std::vector<std::vector<Value>> rows;
    for (const auto& [name, record] : statement.engine.refresher().refresh(caller_of(statement), view, extent))
        rows.push_back(outcome_row(name, record));
    return rows_result(statement, outcome_columns(), rows);
}

Result check_view(Statement& statement) {
    statement.cursor.expect("CHECK");
    const auto view = read_view(statement);
    statement.cursor.expect_end();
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
    const auto [view, extent] = read_refresh(statement);
    auto& refresher = statement.engine.refresher();
    if (!runs) return text_result(statement, refresher.explain_refresh(caller_of(statement), view, extent));
    require_no_transaction(statement.context(), "REFRESH");
    return text_result(statement, refresher.analyze_refresh(caller_of(statement), view, extent));
}

}  // namespace upwell
