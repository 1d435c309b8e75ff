#include "table/types.hpp"

#include <duckdb/common/string_util.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/types/decimal.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

// The Delta type that is nearest to another, and whether it may be taken without asking.
struct Nearest {
    LogicalType type;
    bool implicit = true;
};

Nearest nearest(const LogicalType& type);

Nearest nearest_struct(const LogicalType& type) {
    duckdb::child_list_t<LogicalType> fields;
    bool implicit = !duckdb::StructType::GetChildTypes(type).empty();
    for (const auto& [name, field_type] : duckdb::StructType::GetChildTypes(type)) {
        auto field = nearest(field_type);
        implicit = implicit && field.implicit && !name.empty();
        fields.emplace_back(name.empty() ? fmt::format("field{}", fields.size() + 1) : name, std::move(field.type));
    }
    return {LogicalType::STRUCT(std::move(fields)), implicit};
}

Nearest nearest(const LogicalType& type) {
    switch (type.id()) {
        case LogicalTypeId::BOOLEAN:
        case LogicalTypeId::TINYINT:
        case LogicalTypeId::SMALLINT:
        case LogicalTypeId::INTEGER:
        case LogicalTypeId::BIGINT:
        case LogicalTypeId::FLOAT:
        case LogicalTypeId::DOUBLE:
        case LogicalTypeId::BLOB:
        case LogicalTypeId::DATE:
        case LogicalTypeId::TIMESTAMP:
        case LogicalTypeId::TIMESTAMP_TZ: return {type.id()};
        case LogicalTypeId::VARCHAR: return {LogicalType::VARCHAR, duckdb::StringType::GetCollation(type).empty()};
        case LogicalTypeId::DECIMAL:
            return {LogicalType::DECIMAL(duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type))};
        case LogicalTypeId::HUGEINT: return {LogicalType::BIGINT};
        case LogicalTypeId::SQLNULL: return {LogicalType::INTEGER};
        case LogicalTypeId::STRUCT: return nearest_struct(type);
        case LogicalTypeId::LIST: {
            const auto element = nearest(duckdb::ListType::GetChildType(type));
            return {LogicalType::LIST(element.type), element.implicit};
        }
        case LogicalTypeId::MAP: {
            const auto key = nearest(duckdb::MapType::KeyType(type));
            const auto value = nearest(duckdb::MapType::ValueType(type));
            return {LogicalType::MAP(key.type, value.type), key.implicit && value.implicit};
        }
        case LogicalTypeId::ARRAY:
            return {LogicalType::LIST(nearest(duckdb::ArrayType::GetChildType(type)).type), false};
        case LogicalTypeId::UTINYINT: return {LogicalType::SMALLINT, false};
        case LogicalTypeId::USMALLINT: return {LogicalType::INTEGER, false};
        case LogicalTypeId::UINTEGER: return {LogicalType::BIGINT, false};
        case LogicalTypeId::UBIGINT: return {LogicalType::DECIMAL(20, 0), false};
        case LogicalTypeId::UHUGEINT: return {LogicalType::DECIMAL(38, 0), false};
        case LogicalTypeId::TIMESTAMP_SEC:
        case LogicalTypeId::TIMESTAMP_MS:
        case LogicalTypeId::TIMESTAMP_NS: return {LogicalType::TIMESTAMP, false};
        default: return {LogicalType::VARCHAR, false};
    }
}

size_t nesting_of(const LogicalType& type) {
    size_t inside = 0;
    for (const auto& [name, part] : parts_of(type)) inside = std::max(inside, nesting_of(part));
    return type.IsNested() ? inside + 1 : 0;
}

}  // namespace

duckdb::child_list_t<LogicalType> parts_of(const LogicalType& type) {
    switch (type.id()) {
        case LogicalTypeId::STRUCT: return duckdb::StructType::GetChildTypes(type);
        case LogicalTypeId::LIST: return {{"element", duckdb::ListType::GetChildType(type)}};
        case LogicalTypeId::MAP:
            return {{"key", duckdb::MapType::KeyType(type)}, {"value", duckdb::MapType::ValueType(type)}};
        default: return {};
    }
}

std::optional<LogicalType> decimal_type(const std::string& text) {
    constexpr std::string_view kStart = "decimal(";
    if (!duckdb::StringUtil::Lower(text).starts_with(kStart)) return std::nullopt;
    std::istringstream arguments(text.substr(kStart.size()));
    unsigned width = 0;
    unsigned scale = 0;
    char comma = 0;
    if (!(arguments >> width >> comma >> scale) || width == 0 || width > duckdb::Decimal::MAX_WIDTH_DECIMAL ||
        scale > width)
        return std::nullopt;
    return LogicalType::DECIMAL(width, scale);
}

bool holds_floats(const LogicalType& type) {
    return duckdb::TypeVisitor::Contains(type, [](const LogicalType& part) { return part.IsFloating(); });
}

bool is_delta_type(const LogicalType& type) {
    const auto found = nearest(type);
    return found.implicit && found.type == type;
}

LogicalType stored_type(const LogicalType& type, const std::string& column) {
    if (const auto levels = nesting_of(type); levels > kMaxTypeNesting) {
        fail(duckdb::ExceptionType::BINDER, "the type of column {} is nested {} levels deep, and the limit is {}",
             quote_name(column), levels, kMaxTypeNesting);
    }
    const auto found = nearest(type);
    if (found.implicit) return found.type;
    if (found.type == type) {
        fail(duckdb::ExceptionType::BINDER,
             "column {0} has a collation, which a Delta table cannot hold; use COLLATE in queries instead, or "
             "CAST({0} AS {1})",
             quote_name(column), found.type.ToString());
    }
    fail(duckdb::ExceptionType::BINDER,
         "column {0} has the type {1}, which a Delta table cannot hold; declare it as {2}, or use CAST({0} AS {2})",
         quote_name(column), type.ToString(), found.type.ToString());
}

}  // namespace upwell
