// The pg_catalog and the information_schema that drivers read.
#pragma once

#include <duckdb/main/database.hpp>

namespace upwell::server::postgres {

// For EngineOptions::extend. It takes the place of DuckDB's own, whose oids change from one statement to the next.
void add_catalog(duckdb::DatabaseInstance& database);

}  // namespace upwell::server::postgres
