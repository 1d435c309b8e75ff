// The common functions of Spark SQL that DuckDB lacks. docs/dialects.md lists them.
#pragma once

#include <duckdb/main/database.hpp>

namespace upwell {

// Our name for a call that Spark has and DuckDB's function of that name does not take. Empty for any other.
std::string spark_overload(std::string_view name, size_t arguments);

void register_spark_functions(duckdb::DatabaseInstance& database);

}  // namespace upwell
