// table_changes(), table_history() and retention_holds(). docs/tables.md has their columns.
#pragma once

#include <duckdb/main/database.hpp>

namespace upwell {

void register_table_functions(duckdb::DatabaseInstance& database);

}  // namespace upwell
