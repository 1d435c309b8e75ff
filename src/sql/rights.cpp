#include "sql/rights.hpp"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/text.hpp"
#include "refresh/definition.hpp"
#include "sql/rewrite/rewrite.hpp"

namespace upwell {
namespace {

using duckdb::StatementType;
using duckdb::StringUtil;

constexpr auto kError = duckdb::ExceptionType::PERMISSION;

// They change the whole instance, show other clients' work, or take addresses.
constexpr std::array kBarredFunctions{"enable_logging",   "disable_logging",        "truncate_duckdb_logs",
                                      "enable_profiling", "disable_profiling",      "arrow_scan",
                                      "arrow_scan_dumb",  "duckdb_temporary_files", "json_execute_serialized_sql"};

duckdb::unique_ptr<duckdb::FunctionData> refuse_call(duckdb::ClientContext& /*context*/,
                                                     duckdb::TableFunctionBindInput& input,
                                                     duckdb::vector<duckdb::LogicalType>& /*types*/,
                                                     duckdb::vector<std::string>& /*names*/) {
    fail(kError, "a server does not allow {}()", input.table_function.name);
}

// With links followed, and a slash at the end.
std::string canonical(const std::string& location) {
    const auto path = location.find("://") != std::string::npos
                          ? normal_path(location)
                          : std::filesystem::weakly_canonical(std::filesystem::absolute(location)).string();
    return path.ends_with('/') ? path : path + "/";
}

void admit_setting(duckdb::SetStatement& set) {
    if (set.scope == duckdb::SetScope::VARIABLE) return;
    const auto is_it = [&](const char* name) { return StringUtil::CIEquals(set.name, name); };
    const bool is_own =
        std::ranges::any_of(QuerySettings::option_names(), is_it) ||
        std::ranges::any_of(std::array{"search_path", "schema", "explain_output", kRewriteSetting}, is_it);
    if (!is_own || set.scope == duckdb::SetScope::GLOBAL)
        fail(kError, "a server does not let its clients set {}", set.name);
    set.scope = duckdb::SetScope::SESSION;
}

// DuckDB tests paths too, but lets anyone into the folder that it spills to.
void admit_copy(const duckdb::CopyInfo& copy, const Confinement& confinement) {
    const auto* path = dynamic_cast<const duckdb::ConstantExpression*>(copy.file_path_expression.get());
    if (copy.file_path_expression && path == nullptr) fail(kError, "on a server, COPY takes its path in single quotes");
    confinement.require(path != nullptr ? path->value.ToString() : copy.file_path);
}

}  // namespace

Confinement::Confinement(const std::vector<std::string>& folders) {
    for (const auto& folder : folders) folders_.push_back(canonical(folder));
}

void Confinement::apply_to(duckdb::DatabaseInstance& database) const {
    for (const auto* name : kBarredFunctions) {
        const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
        auto& schema = duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, DEFAULT_SCHEMA);
        auto entry = schema.GetEntry(transaction, duckdb::CatalogType::TABLE_FUNCTION_ENTRY, name);
        if (!entry) continue;
        for (auto& function : entry->Cast<duckdb::TableFunctionCatalogEntry>().functions.functions) {
            function.name = name;
            function.bind = refuse_call;
            function.bind_replace = nullptr;
            function.bind_operator = nullptr;
        }
    }
    for (const auto& folder : folders_) {
        if (folder.starts_with('/')) database.config.AddAllowedDirectory(folder);
    }
    duckdb::Connection connection(database);
    if (const auto result = connection.Query("SET enable_external_access = false"); result->HasError())
        result->ThrowError();
}

void Confinement::require(const std::string& location) const {
    const auto path = canonical(location);
    if (std::ranges::any_of(folders_, [&](const std::string& folder) { return path.starts_with(folder); })) return;
    fail(kError, "the server does not allow {}; its operator can, with --allow-folder", quote_value(location));
}

void refuse_reader() { fail(kError, "this user can only read"); }

void admit(duckdb::SQLStatement& statement, Role role, const Confinement& confinement) {
    switch (statement.type) {
        case StatementType::SELECT_STATEMENT:
        case StatementType::CALL_STATEMENT:
        case StatementType::EXECUTE_STATEMENT:
        case StatementType::TRANSACTION_STATEMENT: return;
        case StatementType::SET_STATEMENT: return admit_setting(statement.Cast<duckdb::SetStatement>());
        case StatementType::EXPLAIN_STATEMENT:
            return admit(*statement.Cast<duckdb::ExplainStatement>().stmt, role, confinement);
        case StatementType::PREPARE_STATEMENT:
            return admit(*statement.Cast<duckdb::PrepareStatement>().statement, role, confinement);
        case StatementType::COPY_STATEMENT:
            admit_copy(*statement.Cast<duckdb::CopyStatement>().info, confinement);
            break;
        case StatementType::CREATE_STATEMENT: {
            const auto& info = *statement.Cast<duckdb::CreateStatement>().info;
            if (info.type == duckdb::CatalogType::SECRET_ENTRY) fail(kError, "a server does not allow CREATE SECRET");
            // PIVOT makes one.
            if (info.temporary && info.type == duckdb::CatalogType::TYPE_ENTRY) return;
            break;
        }
        case StatementType::DROP_STATEMENT:
            if (statement.Cast<duckdb::DropStatement>().info->type == duckdb::CatalogType::PREPARED_STATEMENT) return;
            break;
        case StatementType::INSERT_STATEMENT:
        case StatementType::UPDATE_STATEMENT:
        case StatementType::DELETE_STATEMENT:
        case StatementType::MERGE_INTO_STATEMENT:
        case StatementType::ALTER_STATEMENT: break;
        default: fail(kError, "a server does not allow {}", duckdb::StatementTypeToString(statement.type));
    }
    if (role == Role::Reader) refuse_reader();
}

}  // namespace upwell
