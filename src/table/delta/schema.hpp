// Delta's JSON for a schema.
#pragma once

#include "table/delta/actions.hpp"
#include "table/schema.hpp"

namespace upwell::delta {

// How many ids a mapped column of this type takes, its own included.
int32_t count_ids(const duckdb::LogicalType& type);
// The parts of a column's type, with their ids.
Schema fields_inside(const Column& column);

Json encode_schema(const Schema& schema);
// Refuses a type that it does not know. Throws the JSON library's errors.
enum class ColumnMapping : uint8_t { None, ByName, ById };
Schema decode_schema(const Json& schema, ColumnMapping mapping);

}  // namespace upwell::delta
