// What the handler of a statement works with.
#pragma once

#include "base/activity.hpp"
#include "sql/cursor.hpp"
#include "sql/engine.hpp"
#include "sql/session.hpp"

namespace upwell {

using Result = duckdb::unique_ptr<duckdb::MaterializedQueryResult>;

struct Statement {
    Engine& engine;
    // The user's, and already attached to the activity.
    duckdb::Connection& connection;
    Activity& activity;
    const Parameters& parameters;
    // At the first token. In its text, `default` is quoted wherever DuckDB needs that.
    TokenCursor cursor;

    duckdb::ClientContext& context() const { return *connection.context; }
};

// Runs it with the handler that its first words choose, or else with DuckDB.
Result run_statement(Statement& statement);

// Runs this text in the statement's place. If it has the statement's length, errors show what the user wrote.
Result run_with_duckdb(Statement& statement, const std::string& sql);

// The table or view of the lake that the name means in this session. Null if there is none, or if a temporary one
// hides it.
CatalogObjectPtr find_relation(Statement& statement, const QualifiedName& name);
// The same, but a name that means none is an error.
CatalogObjectPtr existing_relation(Statement& statement, const QualifiedName& name);
// What the name would mean for a new object. Its schema may not exist.
ObjectName new_name(Statement& statement, const QualifiedName& name);

// Each row has a value for each column, which is cast to the column's type.
Result rows_result(Statement& statement, const Schema& columns, const std::vector<std::vector<duckdb::Value>>& rows);
Result no_result(Statement& statement);

}  // namespace upwell
