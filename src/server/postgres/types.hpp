// PostgreSQL's types, and which of them stands for each of the engine's.
#pragma once

#include <duckdb/common/types.hpp>
#include <optional>
#include <span>
#include <string>

namespace upwell::server::postgres {

enum class Oid : uint32_t {
    Bool = 16,
    Bytea = 17,
    Char = 18,
    Name = 19,
    Int8 = 20,
    Int2 = 21,
    Int2Vector = 22,
    Int4 = 23,
    Text = 25,
    ObjectId = 26,
    Json = 114,
    Float4 = 700,
    Float8 = 701,
    Bpchar = 1042,
    Varchar = 1043,
    Date = 1082,
    Time = 1083,
    Timestamp = 1114,
    TimestampTz = 1184,
    Interval = 1186,
    TimeTz = 1266,
    Numeric = 1700,
    Uuid = 2950,
    Jsonb = 3802,
};

enum class Format : uint8_t { Text, Binary };

// PostgreSQL counts from the year 2000.
inline constexpr int32_t kEpochDays = 10'957;
inline constexpr int64_t kEpochMicros = int64_t{kEpochDays} * 86'400'000'000;

struct ScalarType {
    Oid oid;
    uint32_t array_oid;
    // In pg_type, and in SQL.
    const char* name;
    const char* sql_name;
    // -1 if it varies.
    int16_t bytes;
    char category;
    duckdb::LogicalTypeId engine_id;

    // Of numeric it is only an example, since each value has its own precision.
    duckdb::LogicalType engine_type() const;
};

std::span<const ScalarType> scalar_types();

struct WireType {
    const ScalarType* scalar = nullptr;
    bool is_array = false;
    int32_t modifier = -1;

    uint32_t oid() const { return is_array ? scalar->array_oid : static_cast<uint32_t>(scalar->oid); }
    int16_t bytes() const { return is_array ? int16_t{-1} : scalar->bytes; }
    // As format_type() gives it, such as "numeric(10,2)[]".
    std::string sql_name() const;
    duckdb::LogicalType engine_type() const;
};

// Structs, maps and lists that hold anything nested are json. What else PostgreSQL lacks is text.
WireType wire_type(const duckdb::LogicalType& type);
// The same, but the vectors of pg_index are told by their names: to the engine they have to be plain lists.
WireType column_type(const std::string& name, const duckdb::LogicalType& type);
std::optional<WireType> find_type(uint32_t oid);

}  // namespace upwell::server::postgres
