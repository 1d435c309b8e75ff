// What materialized views there are and how they stand: materialized_views([view]), SHOW and DESC.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result show_views(Statement& statement);
Result describe_view(Statement& statement);
void register_view_functions(duckdb::DatabaseInstance& database);

}  // namespace upwell
