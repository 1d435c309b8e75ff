// Refreshes as rows: what REFRESH returns, and the table function refresh_history([view]).
#pragma once

#include "refresh/history.hpp"

namespace upwell {

Schema outcome_columns();
std::vector<duckdb::Value> outcome_row(const ObjectName& view, const RefreshRecord& record);

void register_refresh_history(duckdb::DatabaseInstance& database);

}  // namespace upwell
