// Which of DuckDB's types a table can hold.
#pragma once

#include <duckdb/common/types.hpp>
#include <optional>
#include <string>

namespace upwell {

// The types directly inside one, named as in Parquet.
duckdb::child_list_t<duckdb::LogicalType> parts_of(const duckdb::LogicalType& type);
// At any depth.
bool holds_floats(const duckdb::LogicalType& type);

// Whether a value of this type is stored and read back with no cast.
bool is_delta_type(const duckdb::LogicalType& type);

// The Delta type that holds this one: itself, VARCHAR for JSON, BIGINT for HUGEINT and INTEGER for NULL, also inside
// nested types. DuckDB's ordinary cast converts to it and checks the range. Any other type is refused with an error
// that names the column and the cast to use.
duckdb::LogicalType stored_type(const duckdb::LogicalType& type, const std::string& column);

// Of text such as `decimal(10, 2)`, in any case. Nothing for other text, or for more digits than DuckDB has.
std::optional<duckdb::LogicalType> decimal_type(const std::string& text);

}  // namespace upwell
