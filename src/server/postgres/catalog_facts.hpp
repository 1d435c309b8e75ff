#pragma once

#include <duckdb/main/database.hpp>

namespace upwell::server::postgres {

// The table functions that the catalog's views and macros are written over: pg_schema_facts(), pg_relation_facts(),
// pg_column_facts(), pg_type_facts() and pg_setting_facts().
void add_catalog_facts(duckdb::DatabaseInstance& database);

}  // namespace upwell::server::postgres
