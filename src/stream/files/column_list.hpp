// Columns as text, such as `id BIGINT, tags ARRAY<STRING>`.
#pragma once

#include <duckdb/main/client_context.hpp>

#include "table/schema.hpp"

namespace upwell::files {

// Takes DuckDB's spelling and Spark's.
Schema parse_column_list(duckdb::ClientContext& context, const std::string& text);
std::string print_column_list(const Schema& columns);

}  // namespace upwell::files
