#include "server/postgres/catalog_views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>

namespace upwell::server::postgres {
namespace {

struct View {
    const char* name;
    const char* sql;
};

// A primary key shows as an index and a constraint, whose oids follow its table's. The user `upwell`, whose oid is 10,
// owns everything.
constexpr auto kCatalog = std::to_array<View>({
    {"pg_namespace", R"(
        SELECT schema_oid AS oid, schema_name AS nspname, 10::oid AS nspowner, NULL::text[] AS nspacl
        FROM pg_schema_facts())"},
    {"pg_class", R"(
        SELECT relation_oid + part AS oid, relation_name || if(part = 1, '_pkey', '') AS relname,
            schema_oid AS relnamespace, 0::oid AS reltype, 0::oid AS reloftype, 10::oid AS relowner,
            if(part = 1, 403, 0)::oid AS relam, 0::oid AS relfilenode, 0::oid AS reltablespace,
            if(part = 1, 0, least(ceil(stored_bytes / 8192), 2147483647))::int AS relpages, row_count::real AS reltuples,
            0 AS relallvisible, 0::oid AS reltoastrelid, part = 0 AND key_numbers <> [] AS relhasindex,
            false AS relisshared, 'p' AS relpersistence, if(part = 1, 'i', relation_kind) AS relkind,
            0::int2 AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
            false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident,
            false AS relispartition, NULL::text[] AS relacl, NULL::text[] AS reloptions, NULL::text AS relpartbound
        FROM (SELECT *, unnest(if(key_numbers = [], [0], [0, 1])) AS part FROM pg_relation_facts()))"},
    {"pg_attribute", R"(
        WITH own AS (FROM pg_column_facts()),
        indexed AS (
            SELECT own.* REPLACE (relation_oid + 1 AS relation_oid, NULL AS default_sql,
                                  list_position(key_numbers, column_number)::int2 AS column_number)
            FROM own JOIN pg_relation_facts() USING (relation_oid) WHERE list_contains(key_numbers, column_number))
        SELECT relation_oid AS attrelid, column_name AS attname, type_oid AS atttypid, -1 AS attstattarget,
            type_bytes AS attlen, column_number AS attnum, (element_oid <> 0)::int AS attndims,
            type_modifier AS atttypmod, if(type_bytes < 0, 'x', 'p') AS attstorage, '' AS attcompression,
            is_required AS attnotnull, default_sql IS NOT NULL AS atthasdef, false AS atthasmissing, '' AS attidentity,
            '' AS attgenerated, false AS attisdropped, true AS attislocal, 0 AS attinhcount, 0::oid AS attcollation,
            NULL::text[] AS attacl, NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions
        FROM (FROM own UNION ALL FROM indexed) JOIN pg_type_facts() USING (type_oid))"},
    {"pg_attrdef", R"(
        SELECT (relation_oid << 16) + column_number AS oid, relation_oid AS adrelid, column_number AS adnum,
            default_sql AS adbin
        FROM pg_column_facts() WHERE default_sql IS NOT NULL)"},
    {"pg_type", R"(
        SELECT type_oid AS oid, type_name AS typname, 11::oid AS typnamespace, 10::oid AS typowner, type_bytes AS typlen,
            type_bytes BETWEEN 1 AND 8 AS typbyval, 'b' AS typtype, type_category AS typcategory,
            false AS typispreferred, true AS typisdefined, ',' AS typdelim, 0::oid AS typrelid, element_oid AS typelem,
            array_oid AS typarray, if(element_oid = 0, type_name, 'array_') || 'in' AS typinput,
            if(element_oid = 0, type_name, 'array_') || 'out' AS typoutput,
            if(element_oid = 0, type_name, 'array_') || 'recv' AS typreceive,
            if(element_oid = 0, type_name, 'array_') || 'send' AS typsend, if(type_bytes < 0, 'x', 'p') AS typstorage,
            false AS typnotnull, 0::oid AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0::oid AS typcollation,
            NULL::text AS typdefault, NULL::text[] AS typacl
        FROM pg_type_facts())"},
    {"pg_index", R"(
        SELECT relation_oid + 1 AS indexrelid, relation_oid AS indrelid, len(key_numbers)::int2 AS indnatts,
            indnatts AS indnkeyatts, true AS indisunique, true AS indisprimary, false AS indisexclusion,
            true AS indimmediate, false AS indisclustered, true AS indisvalid, true AS indisready, true AS indislive,
            false AS indisreplident, key_numbers AS indkey, [0::oid FOR k IN key_numbers] AS indcollation,
            indcollation AS indclass, [0::int2 FOR k IN key_numbers] AS indoption, NULL::text AS indexprs,
            NULL::text AS indpred
        FROM pg_relation_facts() WHERE key_numbers <> [])"},
    {"pg_constraint", R"(
        SELECT relation_oid + 2 AS oid, relation_name || '_pkey' AS conname, schema_oid AS connamespace, 'p' AS contype,
            false AS condeferrable, false AS condeferred, true AS convalidated, relation_oid AS conrelid,
            0::oid AS contypid, relation_oid + 1 AS conindid, 0::oid AS conparentid, 0::oid AS confrelid,
            ' ' AS confupdtype, ' ' AS confdeltype, ' ' AS confmatchtype, true AS conislocal, 0 AS coninhcount,
            true AS connoinherit, key_numbers AS conkey, NULL::int2[] AS confkey, NULL::text AS conbin
        FROM pg_relation_facts() WHERE key_numbers <> [])"},
    {"pg_description", R"(
        SELECT relation_oid AS objoid, 1259::oid AS classoid, 0 AS objsubid, relation_comment AS description
        FROM pg_relation_facts() WHERE relation_comment IS NOT NULL
        UNION ALL
        SELECT relation_oid, 1259, column_number, column_comment FROM pg_column_facts() WHERE column_comment IS NOT NULL)"},
    {"pg_tables", R"(
        SELECT schema_name AS schemaname, relation_name AS tablename, 'upwell' AS tableowner, NULL::text AS tablespace,
            key_numbers <> [] AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
        FROM pg_relation_facts() WHERE relation_kind = 'r')"},
    {"pg_views", R"(
        SELECT schema_name AS schemaname, relation_name AS viewname, 'upwell' AS viewowner, view_query AS definition
        FROM pg_relation_facts() WHERE relation_kind = 'v')"},
    {"pg_matviews", R"(
        SELECT schema_name AS schemaname, relation_name AS matviewname, 'upwell' AS matviewowner,
            NULL::text AS tablespace, key_numbers <> [] AS hasindexes, true AS ispopulated, view_query AS definition
        FROM pg_relation_facts() WHERE relation_kind = 'm')"},
    {"pg_indexes", R"(
        SELECT schemaname, tablename, tablename || '_pkey' AS indexname, NULL::text AS tablespace,
            pg_get_indexdef(index_oid) AS indexdef
        FROM (SELECT schema_name AS schemaname, relation_name AS tablename, relation_oid + 1 AS index_oid
              FROM pg_relation_facts() WHERE key_numbers <> []))"},
    {"pg_database", R"(
        SELECT 1::oid AS oid, 'lake' AS datname, 10::oid AS datdba, 6 AS encoding, 'C' AS datcollate, 'C' AS datctype,
            false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 1663::oid AS dattablespace,
            NULL::text[] AS datacl)"},
    {"pg_tablespace", R"(
        SELECT 1663::oid AS oid, 'pg_default' AS spcname, 10::oid AS spcowner, NULL::text[] AS spcacl,
            NULL::text[] AS spcoptions)"},
    {"pg_am", "SELECT 403::oid AS oid, 'btree' AS amname, 'i' AS amtype"},
    {"pg_roles", R"(
        SELECT pg_get_userbyid(id) AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
            false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
            NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls, NULL::text[] AS rolconfig, id::oid AS oid
        FROM (VALUES (10), (12)) AS users(id))"},
    {"pg_user", R"(
        SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper
        FROM pg_catalog.pg_roles)"},
    {"pg_settings", R"(
        SELECT setting_name AS name, setting_value AS setting, NULL::text AS unit, NULL::text AS short_desc
        FROM pg_setting_facts())"},
});

// Of what a lake never has, with the columns that clients join on.
constexpr auto kEmptyCatalog = std::to_array<View>({
    {"pg_auth_members", "roleid oid, member oid, grantor oid, admin_option bool"},
    {"pg_collation", "oid oid, collname text, collnamespace oid, collowner oid, collencoding int"},
    {"pg_depend", "classid oid, objid oid, objsubid int, refclassid oid, refobjid oid, refobjsubid int, deptype text"},
    {"pg_enum", "oid oid, enumtypid oid, enumsortorder real, enumlabel text"},
    {"pg_extension", "oid oid, extname text, extowner oid, extnamespace oid, extversion text"},
    {"pg_group", "groname text, grosysid oid, grolist oid[]"},
    {"pg_inherits", "inhrelid oid, inhparent oid, inhseqno int, inhdetachpending bool"},
    {"pg_opclass", "oid oid, opcmethod oid, opcname text, opcnamespace oid, opcintype oid, opcdefault bool"},
    {"pg_policy",
     "oid oid, polname text, polrelid oid, polcmd text, polpermissive bool, polroles oid[], polqual text, "
     "polwithcheck text"},
    {"pg_proc",
     "oid oid, proname text, pronamespace oid, proowner oid, prokind text, proretset bool, pronargs int2, "
     "prorettype oid, proargtypes oid[], proallargtypes oid[], proargmodes text[], proargnames text[], prosrc text"},
    {"pg_publication", "oid oid, pubname text, pubowner oid, puballtables bool"},
    {"pg_publication_rel", "oid oid, prpubid oid, prrelid oid"},
    {"pg_range", "rngtypid oid, rngsubtype oid, rngmultitypid oid"},
    {"pg_rewrite", "oid oid, rulename text, ev_class oid, ev_type text, ev_enabled text"},
    {"pg_sequence",
     "seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8, "
     "seqcycle bool"},
    {"pg_statistic_ext", "oid oid, stxrelid oid, stxname text, stxnamespace oid, stxstattarget int, stxkind text[]"},
    {"pg_trigger",
     "oid oid, tgrelid oid, tgname text, tgfoid oid, tgenabled text, tgisinternal bool, tgconstraint oid"},
});

// Unlike PostgreSQL's it has materialized views, as tables, or tools that read only this would not offer them.
constexpr auto kInformation = std::to_array<View>({
    {"schemata", R"(
        SELECT 'lake' AS catalog_name, schema_name, 'upwell' AS schema_owner, NULL::text AS default_character_set_catalog,
            NULL::text AS default_character_set_schema, NULL::text AS default_character_set_name, NULL::text AS sql_path
        FROM pg_schema_facts())"},
    {"tables", R"(
        SELECT 'lake' AS table_catalog, schema_name AS table_schema, relation_name AS table_name,
            if(relation_kind = 'v', 'VIEW', 'BASE TABLE') AS table_type, NULL::text AS self_referencing_column_name,
            NULL::text AS reference_generation, NULL::text AS user_defined_type_catalog,
            NULL::text AS user_defined_type_schema, NULL::text AS user_defined_type_name,
            if(relation_kind = 'r', 'YES', 'NO') AS is_insertable_into, 'NO' AS is_typed, NULL::text AS commit_action,
            relation_comment AS table_comment
        FROM pg_relation_facts())"},
    {"views", R"(
        SELECT 'lake' AS table_catalog, schema_name AS table_schema, relation_name AS table_name,
            view_query AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into
        FROM pg_relation_facts() WHERE relation_kind = 'v')"},
    {"columns", R"(
        SELECT 'lake' AS table_catalog, schema_name AS table_schema, relation_name AS table_name, column_name,
            column_number::int AS ordinal_position, default_sql AS column_default,
            if(is_required, 'NO', 'YES') AS is_nullable,
            if(element_oid = 0, format_type(type_oid, NULL), 'ARRAY') AS data_type,
            NULL::int AS character_maximum_length, NULL::int AS character_octet_length,
            CASE WHEN type_name = 'numeric' THEN (nullif(type_modifier, -1) - 4) >> 16
                 WHEN type_name = 'float4' THEN 24 WHEN type_name = 'float8' THEN 53
                 WHEN type_category = 'N' THEN type_bytes * 8 END AS numeric_precision,
            CASE WHEN type_name = 'numeric' THEN 10 WHEN type_category = 'N' THEN 2 END AS numeric_precision_radix,
            CASE WHEN type_name = 'numeric' THEN (nullif(type_modifier, -1) - 4) & 65535
                 WHEN type_name IN ('int2', 'int4', 'int8') THEN 0 END AS numeric_scale,
            CASE WHEN type_name = 'date' THEN 0 WHEN type_category IN ('D', 'T') THEN 6 END AS datetime_precision,
            NULL::text AS interval_type, NULL::text AS character_set_name, NULL::text AS collation_name,
            NULL::text AS domain_schema, NULL::text AS domain_name, 'lake' AS udt_catalog, 'pg_catalog' AS udt_schema,
            type_name AS udt_name, 'NO' AS is_identity, NULL::text AS identity_generation, 'NEVER' AS is_generated,
            NULL::text AS generation_expression, if(relation_kind = 'r', 'YES', 'NO') AS is_updatable, column_comment
        FROM pg_column_facts() JOIN pg_relation_facts() USING (relation_oid) JOIN pg_type_facts() USING (type_oid))"},
    {"table_constraints", R"(
        SELECT 'lake' AS constraint_catalog, schema_name AS constraint_schema, relation_name || '_pkey' AS constraint_name,
            'lake' AS table_catalog, schema_name AS table_schema, relation_name AS table_name,
            'PRIMARY KEY' AS constraint_type, 'NO' AS is_deferrable, 'NO' AS initially_deferred, 'YES' AS enforced
        FROM pg_relation_facts() WHERE key_numbers <> [])"},
    {"key_column_usage", R"(
        SELECT 'lake' AS constraint_catalog, schema_name AS constraint_schema, relation_name || '_pkey' AS constraint_name,
            'lake' AS table_catalog, schema_name AS table_schema, relation_name AS table_name, column_name,
            list_position(key_numbers, column_number) AS ordinal_position, NULL::int AS position_in_unique_constraint
        FROM pg_column_facts() JOIN pg_relation_facts() USING (relation_oid)
        WHERE list_contains(key_numbers, column_number))"},
    {"constraint_column_usage", R"(
        SELECT table_catalog, table_schema, table_name, column_name, constraint_catalog, constraint_schema, constraint_name
        FROM information_schema.key_column_usage)"},
    {"constraint_table_usage", R"(
        SELECT table_catalog, table_schema, table_name, constraint_catalog, constraint_schema, constraint_name
        FROM information_schema.table_constraints)"},
});

void add_view(duckdb::DatabaseInstance& database, const char* schema, const char* name, const std::string& sql) {
    duckdb::CreateViewInfo info(SYSTEM_CATALOG, schema, name);
    info.query = duckdb::CreateViewInfo::ParseSelect(sql);
    info.temporary = info.internal = true;
    duckdb::Catalog::GetSystemCatalog(database).CreateView(duckdb::CatalogTransaction::GetSystemTransaction(database),
                                                           info);
}

}  // namespace

void add_catalog_views(duckdb::DatabaseInstance& database) {
    for (const auto& [name, sql] : kCatalog) add_view(database, "pg_catalog", name, sql);
    for (const auto& [name, columns] : kEmptyCatalog)
        add_view(database, "pg_catalog", name, fmt::format("SELECT unnest(NULL::STRUCT({})) WHERE false", columns));
    for (const auto& [name, sql] : kInformation) add_view(database, "information_schema", name, sql);
}

bool is_catalog_relation(const Token& token) {
    const auto is_it = [&](const View& view) { return token.is(view.name); };
    return std::ranges::any_of(kCatalog, is_it) || std::ranges::any_of(kEmptyCatalog, is_it);
}

}  // namespace upwell::server::postgres
