#pragma once

#include "refresh/definition.hpp"

namespace upwell {

// The settings of the user's session that a new view's query depends on. Refuses a query that uses a temporary object.
// Whatever else is wrong with it is left for the view's own connection to report.
QuerySettings settings_for_query(duckdb::ClientContext& context, const std::string& query);
// The names that the query gives to get_setting().
std::set<std::string> settings_read_by(duckdb::ClientContext& context, const std::string& query);

}  // namespace upwell
