#include "sql/statement.hpp"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/planner/planner.hpp>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/pins.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;

Result run_parsed(Statement& statement, duckdb::unique_ptr<duckdb::SQLStatement> parsed, const Parameters& parameters) {
    if (statement.role != Role::Owner) admit(*parsed, statement.role, statement.engine.confinement().value());
    const Slots::Held slot(statement.pool.queries, statement.activity);
    statement.activity.throw_if_cancelled();
    StatementNotes::of(statement.context()).may_be_rewritten =
        parsed->type == duckdb::StatementType::SELECT_STATEMENT ||
        parsed->type == duckdb::StatementType::EXPLAIN_STATEMENT;
    Pins::of(statement.context()).forget_uses();
    duckdb::case_insensitive_map_t<duckdb::BoundParameterData> values;
    for (const auto& [name, value] : parameters) values.emplace(name, duckdb::BoundParameterData(value));
    duckdb::QueryParameters how;
    // So that no client can exhaust a server's memory with one result.
    if (statement.role != Role::Owner) how.memory_type = duckdb::QueryResultMemoryType::BUFFER_MANAGED;
    const auto pending = statement.connection.PendingQuery(std::move(parsed), values, how);
    if (pending->HasError()) pending->ThrowError();
    auto result = pending->Execute();
    if (const auto error = std::exchange(StatementNotes::of(statement.context()).commit_error, nullptr)) {
        std::rethrow_exception(error);
    }
    if (result->HasError()) result->ThrowError();
    return duckdb::unique_ptr_cast<duckdb::QueryResult, duckdb::MaterializedQueryResult>(std::move(result));
}

// Where to look for the name in the lake, in order. Empty if it is in another database.
std::vector<std::string> schemas_for(Statement& statement, const QualifiedName& name) {
    const auto is_lake = [](const std::string& database) { return StringUtil::CIEquals(database, kLakeDatabase); };
    if (!name.database.empty() && !is_lake(name.database)) return {};
    if (!name.schema.empty() && (!name.database.empty() || !is_lake(name.schema)))
        return {canonical_schema(name.schema)};
    const auto& path = *duckdb::ClientData::Get(statement.context()).catalog_search_path;
    std::vector<std::string> schemas;
    for (const auto& entry : path.GetSetPaths()) {
        if (is_lake(entry.catalog)) schemas.push_back(canonical_schema(entry.schema));
    }
    const bool uses_other_database = schemas.empty() && !path.GetSetPaths().empty() && name.schema.empty();
    if (!uses_other_database) schemas.emplace_back(kDefaultSchema);
    return schemas;
}

bool is_temporary(duckdb::ClientContext& context, const std::string& name) {
    bool found = false;
    context.RunFunctionInTransaction([&] {
        const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, name);
        found = static_cast<bool>(duckdb::Catalog::GetEntry(context, TEMP_CATALOG, DEFAULT_SCHEMA, lookup,
                                                            duckdb::OnEntryNotFound::RETURN_NULL));
    });
    return found;
}

}  // namespace

Result run_with_duckdb(Statement& statement, const std::string& sql) {
    const auto& written = statement.cursor.statement();
    // PIVOT and some pragmas become several statements, of which the last gives the result.
    auto parts = statement.connection.ExtractStatements(sql);
    Result result = no_result(statement);
    for (auto& part : parts) {
        if (part->query == sql && sql.size() == written.size()) part->query = written;
        const bool takes_parameters = &part == &parts.back() || !part->named_param_map.empty();
        result = run_parsed(statement, std::move(part), takes_parameters ? statement.parameters : Parameters());
    }
    return result;
}

Description describe_with_duckdb(Statement& statement) {
    using enum duckdb::StatementType;
    constexpr std::array kDescribed{SELECT_STATEMENT, EXPLAIN_STATEMENT, CALL_STATEMENT,      INSERT_STATEMENT,
                                    UPDATE_STATEMENT, DELETE_STATEMENT,  MERGE_INTO_STATEMENT};
    auto parts = statement.connection.ExtractStatements(statement.cursor.statement());
    Description description;
    if (parts.size() != 1 || std::ranges::count(kDescribed, parts[0]->type) == 0) return description;
    if (statement.role != Role::Owner) admit(*parts[0], statement.role, statement.engine.confinement().value());
    statement.context().RunFunctionInTransaction([&] {
        duckdb::Planner planner(statement.context());
        planner.CreatePlan(std::move(parts[0]));
        if (planner.properties.return_type == duckdb::StatementReturnType::QUERY_RESULT)
            description = {planner.names, planner.types};
        for (const auto& [name, parameter] : planner.value_map) description.parameters[name] = parameter->return_type;
    });
    return description;
}

Result run_part(Statement& statement, const std::string& sql) {
    auto parts = statement.connection.ExtractStatements(sql);
    if (parts.size() != 1) fail(duckdb::ExceptionType::PARSER, "this statement cannot hold a PIVOT without IN");
    auto parameters = statement.parameters;
    std::erase_if(parameters,
                  [&](const auto& parameter) { return !parts[0]->named_param_map.contains(parameter.first); });
    return run_parsed(statement, std::move(parts[0]), parameters);
}

duckdb::Value evaluate(Statement& statement, const std::string& expression) {
    return run_part(statement, fmt::format("SELECT ({}\n)", expression))->GetValue(0, 0);
}

CatalogObjectPtr find_relation(Statement& statement, const QualifiedName& name) {
    if (name.schema.empty() && is_temporary(statement.context(), name.name)) return nullptr;
    const auto state = statement.engine.catalog().latest();
    for (const auto& schema : schemas_for(statement, name)) {
        if (auto object = state->find_relation({schema, name.name})) return object;
    }
    return nullptr;
}

bool is_elsewhere(Statement& statement, const QualifiedName& name) {
    if (name.schema.empty() && is_temporary(statement.context(), name.name)) return true;
    const bool names_database = name.database.empty() && !name.schema.empty() &&
                                !StringUtil::CIEquals(name.schema, kLakeDatabase) &&
                                (StringUtil::CIEquals(name.schema, TEMP_CATALOG) ||
                                 duckdb::DatabaseManager::Get(statement.context()).GetDatabase(name.schema));
    return names_database || schemas_for(statement, name).empty();
}

CatalogObjectPtr existing_relation(Statement& statement, const QualifiedName& name) {
    if (auto object = find_relation(statement, name)) return object;
    const auto text = ObjectName{name.schema.empty() ? kDefaultSchema : name.schema, name.name}.text();
    const bool is_hidden = name.schema.empty() && is_temporary(statement.context(), name.name);
    statement.cursor.fail_at(name.offset, duckdb::ExceptionType::CATALOG,
                             is_hidden ? text + " is temporary, and this statement is for what is in the lake"
                                       : text + " does not exist in the lake");
}

CatalogObjectPtr stored_relation(Statement& statement, const QualifiedName& name) {
    auto object = existing_relation(statement, name);
    if (object->is_stored()) return object;
    statement.cursor.fail_at(name.offset, duckdb::ExceptionType::CATALOG,
                             object->name.text() + " is a plain view, which has no files");
}

CatalogObjectPtr existing_table(Statement& statement, const QualifiedName& name, std::string_view action) {
    auto object = stored_relation(statement, name);
    if (object->kind == ObjectKind::Table) return object;
    statement.cursor.fail_at(
        name.offset, duckdb::ExceptionType::BINDER,
        fmt::format("cannot {} the materialized view {}, which follows its query", action, object->name.text()));
}

std::optional<DroppedObject> find_dropped(Statement& statement, const QualifiedName& name) {
    const auto state = statement.engine.catalog().latest();
    for (const auto& schema : schemas_for(statement, name)) {
        for (const auto& dropped : state->discarded | std::views::reverse) {
            if (!dropped.is_purged && dropped.object.name == ObjectName{schema, name.name}) return dropped;
        }
    }
    return std::nullopt;
}

ObjectName new_name(Statement& statement, const QualifiedName& name) {
    const auto schemas = schemas_for(statement, name);
    if (schemas.empty()) {
        statement.cursor.fail_at(name.offset, duckdb::ExceptionType::CATALOG,
                                 quote_name(name.name) + " would be in another database than the lake");
    }
    return {schemas.front(), name.name};
}

Result rows_result(Statement& statement, const Schema& columns, const std::vector<ValueRow>& rows) {
    auto& allocator = duckdb::Allocator::DefaultAllocator();
    auto collection = duckdb::make_uniq<duckdb::ColumnDataCollection>(allocator, column_types(columns));
    append_rows(*collection, rows);
    duckdb::StatementProperties properties;
    properties.return_type = duckdb::StatementReturnType::QUERY_RESULT;
    return duckdb::make_uniq<duckdb::MaterializedQueryResult>(duckdb::StatementType::EXTENSION_STATEMENT, properties,
                                                              column_names(columns), std::move(collection),
                                                              statement.context().GetClientProperties());
}

Result record_result(Statement& statement, const std::vector<std::pair<std::string, duckdb::Value>>& fields) {
    Schema columns;
    ValueRow row;
    for (const auto& [name, value] : fields) {
        columns.push_back({name, value.type()});
        row.push_back(value);
    }
    return rows_result(statement, columns, {row});
}

Result no_result(Statement& statement) {
    auto result = rows_result(statement, {{"Success", duckdb::LogicalType::BOOLEAN}}, {});
    result->properties.return_type = duckdb::StatementReturnType::NOTHING;
    return result;
}

}  // namespace upwell
