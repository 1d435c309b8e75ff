#include "table/delta/schema.hpp"

#include <duckdb/common/types/decimal.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "table/types.hpp"

namespace upwell::delta {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

// Not Delta's CURRENT_DEFAULT, which other engines would parse in their own dialect.
constexpr auto kDefaultKey = "upwell.default";
constexpr auto kIdKey = "delta.columnMapping.id";
constexpr auto kPhysicalNameKey = "delta.columnMapping.physicalName";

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

// `id` is that of the field that has the type, or zero if columns are not mapped.
Json encode_type(const LogicalType& type, int32_t id) {
    for (const auto& [simple, name] : kSimpleTypes) {
        if (simple == type.id()) return name;
    }
    const auto parts = fields_inside({.type = type, .id = id});
    const auto part = [&](size_t at) { return encode_type(parts[at].type, parts[at].id); };
    switch (type.id()) {
        case LogicalTypeId::DECIMAL:
            return fmt::format("decimal({},{})", duckdb::DecimalType::GetWidth(type),
                               duckdb::DecimalType::GetScale(type));
        case LogicalTypeId::LIST: return {{"type", "array"}, {"elementType", part(0)}, {"containsNull", true}};
        case LogicalTypeId::MAP:
            return {{"type", "map"}, {"keyType", part(0)}, {"valueType", part(1)}, {"valueContainsNull", true}};
        case LogicalTypeId::STRUCT: return encode_schema(parts);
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
    for (const auto& field : decode_schema(type)) {
        if (field.stored_name() != field.name) {
            fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "the nested field {} is stored under another name",
                 quote_name(field.name));
        }
        fields.emplace_back(field.name, field.type);
    }
    return LogicalType::STRUCT(std::move(fields));
}

}  // namespace

int32_t count_ids(const LogicalType& type) {
    int32_t count = 1;
    for (const auto& [name, part] : parts_of(type)) count += count_ids(part);
    return count;
}

Schema fields_inside(const Column& column) {
    Schema fields;
    int32_t next_id = column.id + 1;
    for (const auto& [name, type] : parts_of(column.type)) {
        fields.push_back({.name = name, .type = type, .id = column.id == 0 ? 0 : next_id});
        next_id += count_ids(type);
    }
    return fields;
}

Json encode_schema(const Schema& schema) {
    Json result;
    result["type"] = "struct";
    auto& fields = result["fields"] = Json::array();
    for (const auto& column : schema) {
        auto& field = fields.emplace_back();
        field["name"] = column.name;
        field["type"] = encode_type(column.type, column.id);
        field["nullable"] = column.nullable;
        auto& metadata = field["metadata"] = Json::object();
        if (!column.default_sql.empty()) metadata[kDefaultKey] = column.default_sql;
        if (!column.comment.empty()) metadata["comment"] = column.comment;
        if (column.id != 0) metadata.update({{kIdKey, column.id}, {kPhysicalNameKey, column.stored_name()}});
    }
    return result;
}

Schema decode_schema(const Json& schema) {
    Schema columns;
    for (const auto& field : schema.at("fields")) {
        const auto metadata = field.value("metadata", Json::object());
        columns.push_back({field.at("name"), decode_type(field.at("type")), field.at("nullable"),
                           metadata.value(kDefaultKey, ""), metadata.value("comment", ""),
                           metadata.value(kPhysicalNameKey, ""), metadata.value(kIdKey, 0)});
    }
    return columns;
}

}  // namespace upwell::delta
