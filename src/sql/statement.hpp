// What the handler of a statement works with.
#pragma once

#include "base/activity.hpp"
#include "sql/cursor.hpp"
#include "sql/engine.hpp"
#include "sql/session.hpp"
#include "sql/values.hpp"

namespace upwell {

using Result = duckdb::unique_ptr<duckdb::MaterializedQueryResult>;

struct Statement {
    Engine& engine;
    // The session's vcluster.
    Pool& pool;
    // The user's, and already attached to the activity.
    duckdb::Connection& connection;
    Activity& activity;
    Role role;
    const Parameters& parameters;
    // At the first token. In its text, `default` is quoted wherever DuckDB needs that.
    TokenCursor cursor;

    // The text outlives the result.
    Statement with_text(const std::string& text) const {
        return {engine, pool, connection, activity, role, parameters, TokenCursor(text)};
    }
    duckdb::ClientContext& context() const { return *connection.context; }
};

// Runs it with the handler that its first words choose, or else with DuckDB.
Result run_statement(Statement& statement);
Description describe_statement(Statement& statement);
// Nothing is known of one that is neither a query nor a change of rows.
Description describe_with_duckdb(Statement& statement);

// Runs this text in the statement's place. If it has the statement's length, errors show what the user wrote.
Result run_with_duckdb(Statement& statement, const std::string& sql);

// The same for a query that is made of parts of the statement, and takes only those of its parameters that it names.
Result run_part(Statement& statement, const std::string& sql);
// Of an expression that is part of the statement.
duckdb::Value evaluate(Statement& statement, const std::string& expression);

// The table or view of the lake that the name means in this session. Null if there is none, or if a temporary one
// hides it.
CatalogObjectPtr find_relation(Statement& statement, const QualifiedName& name);
// Whether the name is that of something temporary, or in another database.
bool is_elsewhere(Statement& statement, const QualifiedName& name);
// As find_relation(), but a name that means none is an error.
CatalogObjectPtr existing_relation(Statement& statement, const QualifiedName& name);
// The same, but a plain view is an error too.
CatalogObjectPtr stored_relation(Statement& statement, const QualifiedName& name);
// The same, but a materialized view is an error too. `action` is what cannot be done to one.
CatalogObjectPtr existing_table(Statement& statement, const QualifiedName& name, std::string_view action);
// Of what the name could mean, the one that was dropped last. Nothing if there is none.
std::optional<DroppedObject> find_dropped(Statement& statement, const QualifiedName& name);
// What the name would mean for a new object. Its schema may not exist.
ObjectName new_name(Statement& statement, const QualifiedName& name);

// Each row has a value for each column, which is cast to the column's type.
Result rows_result(Statement& statement, const Schema& columns, const std::vector<ValueRow>& rows);
// One row, whose columns have the types of its values.
Result record_result(Statement& statement, const std::vector<std::pair<std::string, duckdb::Value>>& fields);
Result no_result(Statement& statement);

}  // namespace upwell
