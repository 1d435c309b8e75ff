#include "server/postgres/catalog_facts.hpp"

#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>

#include "base/tasks.hpp"
#include "base/text.hpp"
#include "refresh/definition.hpp"
#include "server/postgres/oids.hpp"
#include "server/postgres/settings.hpp"
#include "server/postgres/types.hpp"
#include "sql/lake/entries.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/rows_function.hpp"
#include "sql/values.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;
using duckdb::Value;
using Facts = std::vector<ValueRow>;
using Arguments = std::vector<Value>;

constexpr auto kText = LogicalType::VARCHAR;
constexpr auto kOid = LogicalType::BIGINT;
constexpr auto kFlag = LogicalType::BOOLEAN;

// They are listed when the query runs, so that describing it costs nothing.
BoundRows facts(Schema columns, Facts (*list)(duckdb::ClientContext&)) {
    return {std::move(columns), [list](duckdb::ClientContext& context, duckdb::ColumnDataCollection& rows) {
                append_rows(rows, list(context));
                return false;
            }};
}

Oids oids_in(duckdb::ClientContext& context) { return {context, *LakeTransaction::of(context).names()}; }

// Null for a plain view, and for a table that cannot be read, which is not to spoil the listing.
SnapshotPtr snapshot_of(duckdb::ClientContext& context, const CatalogObjectPtr& object) {
    SnapshotPtr snapshot;
    if (object->is_stored()) attempt([&] { snapshot = LakeTransaction::of(context).glance(object).snapshot; });
    return snapshot;
}

Schema columns_of(duckdb::ClientContext& context, const CatalogObjectPtr& object) {
    if (const auto snapshot = snapshot_of(context, object)) return snapshot->definition().schema;
    Schema columns;
    if (object->is_stored()) return columns;
    attempt([&] {
        auto& schema = duckdb::Catalog::GetSchema(context, kLakeDatabase, object->name.schema);
        auto& view = LakeTransaction::of(context).listed_entry(schema, object).Cast<duckdb::ViewCatalogEntry>();
        view.BindView(context);
        const auto bound = view.GetColumnInfo();
        for (size_t at = 0; at < bound->names.size(); ++at)
            columns.push_back({at < view.aliases.size() ? view.aliases[at] : bound->names[at], bound->types[at]});
    });
    return columns;
}

std::string query_of(const CatalogObject& object, const SnapshotPtr& snapshot) {
    std::string query;
    attempt([&] {
        if (object.kind == ObjectKind::View) query = view_info(object)->query->ToString();
        if (object.kind == ObjectKind::MaterializedView && snapshot)
            query = definition_of(*snapshot, object.name).query;
    });
    return query;
}

Facts list_schemas(duckdb::ClientContext& context) {
    Facts rows;
    for (const auto& [name, oid] : oids_in(context).schemas) rows.push_back({Value::BIGINT(oid), name});
    return rows;
}

BoundRows schema_facts(duckdb::ClientContext& /*context*/, const Arguments& /*arguments*/) {
    return facts({{"schema_oid", kOid}, {"schema_name", kText}}, list_schemas);
}

Facts list_relations(duckdb::ClientContext& context) {
    const auto oids = oids_in(context);
    const TableDefinition undefined;
    Facts rows;
    for (const auto& [object, oid, is_visible] : oids.relations) {
        throw_if_interrupted(context);
        const auto snapshot = snapshot_of(context, object);
        const auto& definition = snapshot ? snapshot->definition() : undefined;
        duckdb::vector<Value> key_numbers;
        std::vector<std::string> key_names;
        for (const auto column : definition.primary_key) {
            key_numbers.push_back(count_value(column + 1));
            key_names.push_back(quote_name(definition.schema[column].name));
        }
        const auto* kind = object->kind == ObjectKind::Table ? "r" : object->kind == ObjectKind::View ? "v" : "m";
        rows.push_back({Value::BIGINT(oid), object->name.name, Value::BIGINT(oids.schemas.at(object->name.schema)),
                        object->name.schema, kind, Value::BOOLEAN(is_visible),
                        text_or_null(snapshot ? definition.comment : object->comment),
                        text_or_null(query_of(*object, snapshot)), Value::LIST(LogicalType::SMALLINT, key_numbers),
                        list_value(key_names), count_value(snapshot ? snapshot->rows->live_rows() : 0),
                        count_value(snapshot ? stored_bytes(snapshot->rows->files) : 0)});
    }
    return rows;
}

BoundRows relation_facts(duckdb::ClientContext& /*context*/, const Arguments& /*arguments*/) {
    return facts({{"relation_oid", kOid},
                  {"relation_name", kText},
                  {"schema_oid", kOid},
                  {"schema_name", kText},
                  {"relation_kind", kText},
                  {"is_visible", kFlag},
                  {"relation_comment", kText},
                  {"view_query", kText},
                  {"key_numbers", LogicalType::LIST(LogicalType::SMALLINT)},
                  {"quoted_key_names", LogicalType::LIST(kText)},
                  {"row_count", LogicalType::BIGINT},
                  {"stored_bytes", LogicalType::BIGINT}},
                 list_relations);
}

Facts list_columns(duckdb::ClientContext& context) {
    Facts rows;
    for (const auto& relation : oids_in(context).relations) {
        throw_if_interrupted(context);
        int32_t number = 0;
        for (const auto& column : columns_of(context, relation.object)) {
            const auto type = wire_type(column.type);
            rows.push_back({Value::BIGINT(relation.oid), ++number, column.name, Value::BIGINT(type.oid()),
                            type.modifier, Value::BOOLEAN(!column.nullable), text_or_null(column.default_sql),
                            text_or_null(column.comment)});
        }
    }
    return rows;
}

BoundRows column_facts(duckdb::ClientContext& /*context*/, const Arguments& /*arguments*/) {
    return facts({{"relation_oid", kOid},
                  {"column_number", LogicalType::SMALLINT},
                  {"column_name", kText},
                  {"type_oid", kOid},
                  {"type_modifier", LogicalType::INTEGER},
                  {"is_required", kFlag},
                  {"default_sql", kText},
                  {"column_comment", kText}},
                 list_columns);
}

Facts list_types(duckdb::ClientContext& /*context*/) {
    Facts rows;
    for (const auto& type : scalar_types()) {
        const auto oid = Value::BIGINT(static_cast<int64_t>(type.oid));
        const auto array_oid = Value::BIGINT(type.array_oid);
        rows.push_back({oid, type.name, type.bytes, std::string(1, type.category), 0, array_oid});
        rows.push_back({array_oid, fmt::format("_{}", type.name), -1, "A", oid, 0});
    }
    return rows;
}

BoundRows type_facts(duckdb::ClientContext& /*context*/, const Arguments& /*arguments*/) {
    return facts({{"type_oid", kOid},
                  {"type_name", kText},
                  {"type_bytes", LogicalType::SMALLINT},
                  {"type_category", kText},
                  {"element_oid", kOid},
                  {"array_oid", kOid}},
                 list_types);
}

Facts list_settings(duckdb::ClientContext& context) {
    Facts rows;
    for (const auto& [name, value] : published_settings(context)) rows.push_back({name, value});
    return rows;
}

BoundRows setting_facts(duckdb::ClientContext& /*context*/, const Arguments& /*arguments*/) {
    return facts({{"setting_name", kText}, {"setting_value", kText}}, list_settings);
}

}  // namespace

void add_catalog_facts(duckdb::DatabaseInstance& database) {
    register_rows_function(database, "pg_schema_facts", 0, 0, schema_facts);
    register_rows_function(database, "pg_relation_facts", 0, 0, relation_facts);
    register_rows_function(database, "pg_column_facts", 0, 0, column_facts);
    register_rows_function(database, "pg_type_facts", 0, 0, type_facts);
    register_rows_function(database, "pg_setting_facts", 0, 0, setting_facts);
}

}  // namespace upwell::server::postgres
