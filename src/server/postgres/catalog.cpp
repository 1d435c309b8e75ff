#include "server/postgres/catalog.hpp"

#include <array>
#include <duckdb/main/extension/extension_loader.hpp>

#include "server/postgres/bytea.hpp"
#include "server/postgres/catalog_facts.hpp"
#include "server/postgres/catalog_views.hpp"
#include "server/postgres/oids.hpp"
#include "server/postgres/types.hpp"
#include "sql/macros.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

// A caller's argument lands inside the subqueries, so they read the facts, whose columns it will not name. The oid
// of a key's index is one more than its table's, and that of its constraint two more.
constexpr auto kMacros = std::to_array<Macro>({
    {"pg_setting", "wanted",
     "(SELECT setting_value FROM pg_setting_facts() WHERE lower(setting_name) = lower(wanted))"},
    {"pg_version", "", "'PostgreSQL ' || pg_setting('server_version') || ' (Upwell " UPWELL_VERSION ")'"},
    {"pg_backend_pid", "", "pg_setting('backend_pid')::INTEGER"},
    {"pg_is_in_recovery", "", "false"},
    {"pg_encoding_to_char", "number", "CASE number WHEN 6 THEN 'UTF8' ELSE '' END"},
    {"pg_client_encoding", "", "pg_setting('client_encoding')"},
    {"getdatabaseencoding", "", "pg_setting('server_encoding')"},
    {"pg_get_userbyid", "wanted", "CASE wanted WHEN 10 THEN 'upwell' WHEN 12 THEN 'reader' END"},
    {"has_table_privilege", "relation, privilege",
     "pg_setting('session_authorization') = 'upwell' OR privilege ILIKE '%select%'"},
    {"has_table_privilege", "who, relation, privilege",
     "who::VARCHAR IN ('upwell', '10') OR privilege ILIKE '%select%'"},
    {"has_type_privilege", "wanted, privilege", "true"},

    {"to_regclass", "wanted", "TRY_CAST(wanted AS regclass)"},
    {"to_regtype", "wanted", "TRY_CAST(wanted AS regtype)"},
    {"quote_ident", "word",
     R"(CASE WHEN regexp_full_match(word, '[a-z_][a-z0-9_]*')
                  AND word NOT IN (SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved')
             THEN word ELSE '"' || replace(word, '"', '""') || '"' END)"},
    {"array_lower", "items, dimension", "CASE WHEN len(items) > 0 AND dimension = 1 THEN 1 END"},
    {"array_upper", "items, dimension", "CASE WHEN len(items) > 0 AND dimension = 1 THEN len(items)::INTEGER END"},

    {"pg_table_is_visible", "wanted",
     "wanted::BIGINT // 4 IN (SELECT relation_oid // 4 FROM pg_relation_facts() WHERE is_visible)"},
    {"pg_table_size", "wanted", "(SELECT stored_bytes FROM pg_relation_facts() WHERE relation_oid = wanted::regclass)"},
    {"pg_relation_size", "wanted", "pg_table_size(wanted)"},
    {"pg_total_relation_size", "wanted", "pg_table_size(wanted)"},
    {"pg_database_size", "wanted", "(SELECT coalesce(sum(stored_bytes), 0)::BIGINT FROM pg_relation_facts())"},
    {"obj_description", "wanted",
     "(SELECT relation_comment FROM pg_relation_facts() WHERE relation_oid = wanted::BIGINT)"},
    {"obj_description", "wanted, catalog_name", "obj_description(wanted)"},
    {"col_description", "wanted, number",
     "(SELECT column_comment FROM pg_column_facts() WHERE relation_oid = wanted::BIGINT AND column_number = number)"},
    {"pg_get_expr", "expression, relation", "expression"},
    {"pg_get_expr", "expression, relation, pretty", "expression"},
    {"pg_get_viewdef", "wanted", "(SELECT view_query FROM pg_relation_facts() WHERE relation_oid = wanted::regclass)"},
    {"pg_get_viewdef", "wanted, pretty", "pg_get_viewdef(wanted)"},
    {"pg_get_constraintdef", "wanted",
     R"((SELECT 'PRIMARY KEY (' || array_to_string(quoted_key_names, ', ') || ')'
         FROM pg_relation_facts() WHERE relation_oid + 2 = wanted::BIGINT))"},
    {"pg_get_constraintdef", "wanted, pretty", "pg_get_constraintdef(wanted)"},
    {"pg_get_indexdef", "wanted", "pg_get_indexdef(wanted, 0, false)"},
    {"pg_get_indexdef", "wanted, number, pretty",
     R"((SELECT CASE WHEN number > 0 THEN quoted_key_names[number]
                ELSE 'CREATE UNIQUE INDEX ' || quote_ident(relation_name || '_pkey') || ' ON ' ||
                     relation_oid::regclass::VARCHAR || ' USING btree (' || array_to_string(quoted_key_names, ', ') || ')'
                END
         FROM pg_relation_facts() WHERE relation_oid + 1 = wanted::BIGINT))"},

    // A lake has no sequences, rules, triggers, procedures, publications or child tables.
    {"pg_get_serial_sequence", "relation, column_name", "NULL::VARCHAR"},
    {"pg_get_ruledef", "wanted, pretty", "NULL::VARCHAR"},
    {"pg_get_triggerdef", "wanted, pretty", "NULL::VARCHAR"},
    {"pg_get_statisticsobjdef_columns", "wanted", "NULL::VARCHAR"},
    {"pg_get_function_result", "wanted", "NULL::VARCHAR"},
    {"pg_get_function_arguments", "wanted", "NULL::VARCHAR"},
    {"pg_partition_ancestors", "wanted", "wanted::regclass"},
    {"pg_relation_is_publishable", "wanted", "false"},
});

constexpr auto kInformationMacros = std::to_array<Macro>({
    {"_pg_expandarray", "items", "unnest(list_transform(items, lambda item, place: {x: item, n: place}))"},
});

void format_type(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
    for (size_t row = 0; row < arguments.size(); ++row) {
        const auto oid = arguments.GetValue(0, row);
        const auto modifier = arguments.GetValue(1, row);
        auto type = oid.IsNull() ? std::nullopt : find_type(oid.GetValue<int64_t>());
        if (type && !modifier.IsNull()) type->modifier = modifier.GetValue<int32_t>();
        result.SetValue(row, oid.IsNull() ? Value() : Value(type ? type->sql_name() : "???"));
    }
    if (arguments.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

void add_types(duckdb::ExtensionLoader& loader) {
    loader.RegisterType("name", LogicalType::VARCHAR);
    loader.RegisterType("regproc", LogicalType::VARCHAR);
    loader.RegisterType("jsonb", LogicalType::JSON());
}

}  // namespace

void add_catalog(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader loader(database, "upwell");
    duckdb::ScalarFunction formatter("format_type", {LogicalType::BIGINT, LogicalType::INTEGER}, LogicalType::VARCHAR,
                                     format_type);
    formatter.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    loader.RegisterFunction(formatter);
    add_types(loader);
    add_oid_types(database);
    add_bytea_cast(database);
    add_catalog_facts(database);
    register_macros(database, DEFAULT_SCHEMA, kMacros);
    register_macros(database, "information_schema", kInformationMacros);
    add_catalog_views(database);
}

}  // namespace upwell::server::postgres
