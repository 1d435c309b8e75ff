// Refreshes as rows: what REFRESH returns, and the history in our own columns, MaxCompute's and Singdata's.
#pragma once

#include "refresh/history.hpp"
#include "sql/statement.hpp"

namespace upwell {

Schema outcome_columns();
ValueRow outcome_row(const ObjectName& view, const RefreshRecord& record);
// RUNNING, FAILED, or that word.
const char* state_of(const RefreshRecord& record, const char* succeeded = "SUCCEEDED");

// Those that the arguments of a table function name.
std::vector<CatalogObjectPtr> named_views(duckdb::ClientContext& context, const std::vector<duckdb::Value>& arguments);

Result show_refresh_history(Statement& statement);
void register_refresh_history(duckdb::DatabaseInstance& database);

}  // namespace upwell
