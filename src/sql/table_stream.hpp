#pragma once

#include <duckdb/main/database.hpp>

namespace upwell {

// stream('table'): in the query of a streaming table, the rows that were appended since its last refresh.
void register_table_stream(duckdb::DatabaseInstance& database);

}  // namespace upwell
