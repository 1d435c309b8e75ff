#pragma once

#include <duckdb/main/database.hpp>

#include "sql/tokens.hpp"

namespace upwell::server::postgres {

void add_catalog_views(duckdb::DatabaseInstance& database);

// Whether it is the name of one in pg_catalog.
bool is_catalog_relation(const Token& token);

}  // namespace upwell::server::postgres
