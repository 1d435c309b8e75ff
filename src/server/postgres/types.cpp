#include "server/postgres/types.hpp"

#include <fmt/format.h>

#include <array>
#include <duckdb/common/type_visitor.hpp>

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;
using Id = duckdb::LogicalTypeId;

// Of those with one type in the engine, the first stands for it.
constexpr auto kScalarTypes = std::to_array<ScalarType>({
    {Oid::Bool, 1000, "bool", "boolean", 1, 'B', Id::BOOLEAN},
    {Oid::Bytea, 1001, "bytea", "bytea", -1, 'U', Id::BLOB},
    {Oid::Int2, 1005, "int2", "smallint", 2, 'N', Id::SMALLINT},
    {Oid::Int4, 1007, "int4", "integer", 4, 'N', Id::INTEGER},
    {Oid::Int8, 1016, "int8", "bigint", 8, 'N', Id::BIGINT},
    {Oid::ObjectId, 1028, "oid", "oid", 4, 'N', Id::BIGINT},
    {Oid::Float4, 1021, "float4", "real", 4, 'N', Id::FLOAT},
    {Oid::Float8, 1022, "float8", "double precision", 8, 'N', Id::DOUBLE},
    {Oid::Numeric, 1231, "numeric", "numeric", -1, 'N', Id::DECIMAL},
    {Oid::Text, 1009, "text", "text", -1, 'S', Id::VARCHAR},
    {Oid::Varchar, 1015, "varchar", "character varying", -1, 'S', Id::VARCHAR},
    {Oid::Bpchar, 1014, "bpchar", "character", -1, 'S', Id::VARCHAR},
    {Oid::Char, 1002, "char", "\"char\"", 1, 'S', Id::VARCHAR},
    {Oid::Name, 1003, "name", "name", 64, 'S', Id::VARCHAR},
    {Oid::Json, 199, "json", "json", -1, 'U', Id::VARCHAR},
    {Oid::Jsonb, 3807, "jsonb", "jsonb", -1, 'U', Id::VARCHAR},
    {Oid::Int2Vector, 1006, "int2vector", "int2vector", -1, 'A', Id::VARCHAR},
    {Oid::Date, 1182, "date", "date", 4, 'D', Id::DATE},
    {Oid::Time, 1183, "time", "time without time zone", 8, 'D', Id::TIME},
    {Oid::TimeTz, 1270, "timetz", "time with time zone", 12, 'D', Id::TIME_TZ},
    {Oid::Timestamp, 1115, "timestamp", "timestamp without time zone", 8, 'D', Id::TIMESTAMP},
    {Oid::TimestampTz, 1185, "timestamptz", "timestamp with time zone", 8, 'D', Id::TIMESTAMP_TZ},
    {Oid::Interval, 1187, "interval", "interval", 16, 'T', Id::INTERVAL},
    {Oid::Uuid, 2951, "uuid", "uuid", 16, 'U', Id::UUID},
});

// A modifier counts the four bytes of a value's header.
constexpr int32_t kModifierBase = 4;

WireType scalar(Oid oid) { return find_type(static_cast<uint32_t>(oid)).value(); }

// As JSON, its fields would all have the same key.
bool is_tuple(const LogicalType& type) { return type.id() == Id::STRUCT && duckdb::StructType::IsUnnamed(type); }

WireType list_of(const LogicalType& element) {
    if (element.IsNested()) return scalar(Oid::Json);
    auto type = wire_type(element);
    type.is_array = true;
    return type;
}

}  // namespace

LogicalType ScalarType::engine_type() const {
    if (oid == Oid::Json || oid == Oid::Jsonb) return LogicalType::JSON();
    return oid == Oid::Numeric ? LogicalType::DECIMAL(38, 9) : LogicalType(engine_id);
}

std::span<const ScalarType> scalar_types() { return kScalarTypes; }

std::string WireType::sql_name() const {
    const auto digits = int64_t{modifier} - kModifierBase;
    const bool has_digits = scalar->oid == Oid::Numeric && digits >= 0;
    return fmt::format("{}{}{}", scalar->sql_name,
                       has_digits ? fmt::format("({},{})", digits >> 16, digits & 0xFFFF) : "", is_array ? "[]" : "");
}

LogicalType WireType::engine_type() const {
    return is_array ? LogicalType::LIST(scalar->engine_type()) : scalar->engine_type();
}

WireType wire_type(const LogicalType& type) {
    if (type.IsJSONType()) return scalar(Oid::Json);
    if (type.HasAlias() || duckdb::TypeVisitor::Contains(type, is_tuple)) return scalar(Oid::Text);
    switch (type.id()) {
        case Id::TINYINT:
        case Id::UTINYINT: return scalar(Oid::Int2);
        case Id::USMALLINT: return scalar(Oid::Int4);
        case Id::UINTEGER: return scalar(Oid::Int8);
        case Id::UBIGINT:
        case Id::HUGEINT:
        case Id::UHUGEINT:
        case Id::BIGNUM: return scalar(Oid::Numeric);
        case Id::DECIMAL:
            return {scalar(Oid::Numeric).scalar, false,
                    (duckdb::DecimalType::GetWidth(type) << 16) + duckdb::DecimalType::GetScale(type) + kModifierBase};
        case Id::TIMESTAMP_SEC:
        case Id::TIMESTAMP_MS:
        case Id::TIMESTAMP_NS: return scalar(Oid::Timestamp);
        case Id::TIME_NS: return scalar(Oid::Time);
        case Id::LIST: return list_of(duckdb::ListType::GetChildType(type));
        case Id::ARRAY: return list_of(duckdb::ArrayType::GetChildType(type));
        case Id::STRUCT:
        case Id::MAP:
        case Id::VARIANT: return scalar(Oid::Json);
        default: break;
    }
    for (const auto& known : kScalarTypes) {
        if (known.engine_id == type.id()) return {&known};
    }
    return scalar(Oid::Text);
}

std::optional<WireType> find_type(uint32_t oid) {
    for (const auto& known : kScalarTypes) {
        if (static_cast<uint32_t>(known.oid) == oid || known.array_oid == oid)
            return WireType{&known, known.array_oid == oid};
    }
    return std::nullopt;
}

WireType column_type(const std::string& name, const LogicalType& type) {
    const bool is_vector =
        (name == "indkey" || name == "indoption") && type == LogicalType::LIST(LogicalType::SMALLINT);
    return is_vector ? scalar(Oid::Int2Vector) : wire_type(type);
}

}  // namespace upwell::server::postgres
