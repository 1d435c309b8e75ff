#include "table/delta/schema.hpp"

#include <duckdb/common/types/decimal.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::delta {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

// Not Delta's CURRENT_DEFAULT, which other engines would parse in their own dialect.
constexpr auto kDefaultKey = "upwell.default";

constexpr std::array<std::pair<LogicalTypeId, std::string_view>, 12> kSimpleTypes{{
    {LogicalTypeId::BOOLEAN, "boolean"},
    {LogicalTypeId::TINYINT, "byte"},
    {LogicalTypeId::SMALLINT, "short"},
    {LogicalTypeId::INTEGER, "integer"},
    {LogicalTypeId::BIGINT, "long"},
    {LogicalTypeId::FLOAT, "float"},
    {LogicalTypeId::DOUBLE, "double"},
    {LogicalTypeId::VARCHAR, "string"},
    {LogicalTypeId::BLOB, "binary"},
    {LogicalTypeId::DATE, "date"},
    {LogicalTypeId::TIMESTAMP, "timestamp_ntz"},
    {LogicalTypeId::TIMESTAMP_TZ, "timestamp"},
}};

Json encode_type(const LogicalType& type) {
    for (const auto& [id, name] : kSimpleTypes) {
        if (id == type.id()) return name;
    }
    switch (type.id()) {
        case LogicalTypeId::DECIMAL:
            return fmt::format("decimal({},{})", duckdb::DecimalType::GetWidth(type),
                               duckdb::DecimalType::GetScale(type));
        case LogicalTypeId::LIST:
            return {{"type", "array"},
                    {"elementType", encode_type(duckdb::ListType::GetChildType(type))},
                    {"containsNull", true}};
        case LogicalTypeId::MAP:
            return {{"type", "map"},
                    {"keyType", encode_type(duckdb::MapType::KeyType(type))},
                    {"valueType", encode_type(duckdb::MapType::ValueType(type))},
                    {"valueContainsNull", true}};
        case LogicalTypeId::STRUCT: {
            Schema fields;
            for (const auto& [name, field] : duckdb::StructType::GetChildTypes(type)) fields.push_back({name, field});
            return encode_schema(fields);
        }
        default: raise_fault(Fault::Defect, fmt::format("{} is not one of Delta's types", type.ToString()));
    }
}

LogicalType decode_named_type(const std::string& text) {
    for (const auto& [id, name] : kSimpleTypes) {
        if (name == text) return id;
    }
    constexpr std::string_view kDecimal = "decimal(";
    if (text.starts_with(kDecimal)) {
        std::istringstream arguments(text.substr(kDecimal.size()));
        unsigned width = 0;
        unsigned scale = 0;
        char comma = 0;
        if (arguments >> width >> comma >> scale && width > 0 && width <= duckdb::Decimal::MAX_WIDTH_DECIMAL &&
            scale <= width) {
            return LogicalType::DECIMAL(width, scale);
        }
    }
    fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "the Delta type {} is not supported", quote_value(text));
}

LogicalType decode_type(const Json& type) {
    if (type.is_string()) return decode_named_type(type);
    const auto& kind = type.at("type");
    if (kind == "array") return LogicalType::LIST(decode_type(type.at("elementType")));
    if (kind == "map") return LogicalType::MAP(decode_type(type.at("keyType")), decode_type(type.at("valueType")));
    duckdb::child_list_t<LogicalType> fields;
    for (const auto& field : decode_schema(type)) fields.emplace_back(field.name, field.type);
    return LogicalType::STRUCT(std::move(fields));
}

}  // namespace

Json encode_schema(const Schema& schema) {
    Json result;
    result["type"] = "struct";
    auto& fields = result["fields"] = Json::array();
    for (const auto& column : schema) {
        auto& field = fields.emplace_back();
        field["name"] = column.name;
        field["type"] = encode_type(column.type);
        field["nullable"] = column.nullable;
        field["metadata"] = Json::object();
        if (!column.default_sql.empty()) field["metadata"][kDefaultKey] = column.default_sql;
    }
    return result;
}

Schema decode_schema(const Json& schema) {
    Schema columns;
    for (const auto& field : schema.at("fields")) {
        columns.push_back({field.at("name"), decode_type(field.at("type")), field.at("nullable"),
                           field.value("metadata", Json::object()).value(kDefaultKey, "")});
    }
    return columns;
}

}  // namespace upwell::delta
