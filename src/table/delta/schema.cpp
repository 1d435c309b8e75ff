#include "table/delta/schema.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "table/foreign_types.hpp"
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
    // Spark's type for a column of NULLs, which no file has.
    if (text == "void") return LogicalType::INTEGER;
    if (const auto decimal = decimal_type(text)) return *decimal;
    return unreadable_type("the type " + text);
}

Column decode_field(const Json& field, ColumnMapping mapping);

// Fills in how files name the fields inside the type.
LogicalType decode_type(const Json& type, ColumnMapping mapping, StoredField& stored) {
    if (type.is_string()) return decode_named_type(type);
    const auto part = [&](const char* name) {
        return decode_type(type.at(name), mapping, stored.inside.emplace_back());
    };
    const auto& kind = type.at("type");
    if (kind == "udt") return decode_type(type.at("sqlType"), mapping, stored);
    if (kind == "array") return LogicalType::LIST(part("elementType"));
    if (kind == "map") {
        const auto key = part("keyType");
        return LogicalType::MAP(key, part("valueType"));
    }
    Schema fields;
    for (const auto& each : type.at("fields")) fields.push_back(decode_field(each, mapping));
    return struct_of(std::move(fields), stored);
}

Column decode_field(const Json& field, ColumnMapping mapping) {
    const auto metadata = field_or_empty<Json::object_t>(field, "metadata");
    const auto text = [&](const char* key) {
        return metadata.contains(key) ? metadata.at(key).get<std::string>() : "";
    };
    StoredField stored;
    Column column{field.at("name"), decode_type(field.at("type"), mapping, stored), field.at("nullable"),
                  text(kDefaultKey), text("comment")};
    if (mapping != ColumnMapping::None) {
        column.physical_name = text(kPhysicalNameKey);
        column.id = field_or_empty<int32_t>(metadata, kIdKey);
    }
    if (mapping == ColumnMapping::ById) {
        stored.id = column.id;
    } else {
        stored.names = {column.stored_name()};
    }
    column.stored = std::move(stored);
    return column;
}

bool has_own_names(const LogicalType& type, const StoredField& stored) {
    return std::ranges::equal(parts_of(type), stored.inside, [](const auto& part, const StoredField& field) {
        return (!field.names || field.names->front() == part.first) && has_own_names(part.second, field);
    });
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

Schema decode_schema(const Json& schema, ColumnMapping mapping) {
    Schema columns;
    for (const auto& field : schema.at("fields")) {
        auto& column = columns.emplace_back(decode_field(field, mapping));
        if (mapping != ColumnMapping::ById && has_own_names(column.type, column.stored.value())) column.stored.reset();
    }
    return columns;
}

}  // namespace upwell::delta
