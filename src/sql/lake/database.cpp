#include "sql/lake/database.hpp"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/catalog/default/default_schemas.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/planner/extension_callback.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/storage_extension.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/schema.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

constexpr auto kStorageType = "upwell";

struct LakeOptions final : duckdb::StorageExtensionInfo {
    LakeDatabase::Names names;
};

duckdb::unique_ptr<duckdb::Catalog> attach(duckdb::optional_ptr<duckdb::StorageExtensionInfo> storage,
                                           duckdb::ClientContext& context, duckdb::AttachedDatabase& attached,
                                           const std::string& /*name*/, duckdb::AttachInfo& /*info*/,
                                           duckdb::AttachOptions& attach_options) {
    if (!attach_options.is_main_database) refuse_unsupported("attaching a second lake");
    return duckdb::make_uniq<LakeDatabase>(attached, dynamic_cast<LakeOptions&>(*storage).names(context.db));
}

struct ConnectionDefaults final : duckdb::ExtensionCallback {
    void OnConnectionOpened(duckdb::ClientContext& context) override {
        settle_search_path(context);
        // Measured for Activity::progress, and never printed.
        context.config.enable_progress_bar = true;
        context.config.print_progress_bar = false;
    }
};

}  // namespace

std::string canonical_schema(const std::string& schema) {
    return duckdb::StringUtil::CIEquals(schema, DEFAULT_SCHEMA) ? kDefaultSchema : schema;
}

void settle_search_path(duckdb::ClientContext& context) {
    auto& path = *duckdb::ClientData::Get(context).catalog_search_path;
    auto entries = path.GetSetPaths();
    if (entries.empty()) entries.emplace_back(kLakeDatabase, kDefaultSchema);
    for (auto& entry : entries) {
        if (entry.catalog.empty()) entry.catalog = kLakeDatabase;
        if (duckdb::StringUtil::CIEquals(entry.catalog, kLakeDatabase)) entry.schema = canonical_schema(entry.schema);
    }
    path.Set(std::move(entries), duckdb::CatalogSetPathType::SET_DIRECTLY);
}

void LakeDatabase::configure(duckdb::DBConfig& config, Names names) {
    auto options = duckdb::make_shared_ptr<LakeOptions>();
    options->names = std::move(names);
    auto storage = duckdb::make_shared_ptr<duckdb::StorageExtension>();
    storage->storage_info = std::move(options);
    storage->attach = attach;
    storage->create_transaction_manager = [](duckdb::optional_ptr<duckdb::StorageExtensionInfo>,
                                             duckdb::AttachedDatabase& attached, duckdb::Catalog& catalog) {
        return make_transaction_manager(attached, catalog.Cast<LakeDatabase>().names());
    };
    duckdb::StorageExtension::Register(config, kStorageType, std::move(storage));
    duckdb::ExtensionCallback::Register(config, duckdb::make_shared_ptr<ConnectionDefaults>());
    config.options.database_type = kStorageType;
}

LakeDatabase& LakeDatabase::of(duckdb::DatabaseInstance& instance) {
    return duckdb::DatabaseManager::Get(instance).GetDatabase(kLakeDatabase)->GetCatalog().Cast<LakeDatabase>();
}

LakeDatabase::LakeDatabase(duckdb::AttachedDatabase& attached, std::shared_ptr<upwell::Catalog> names)
    : Catalog(attached), names_(std::move(names)) {}

LakeDatabase::~LakeDatabase() = default;

std::string LakeDatabase::GetCatalogType() { return kStorageType; }

duckdb::DatabaseSize LakeDatabase::GetDatabaseSize(duckdb::ClientContext& /*context*/) {
    refuse_unsupported("the size of the whole lake", "DESCRIBE DETAIL gives the size of a table");
}

duckdb::optional_ptr<duckdb::CatalogEntry> LakeDatabase::CreateSchema(duckdb::CatalogTransaction transaction,
                                                                      duckdb::CreateSchemaInfo& info) {
    require_no_transaction(transaction.GetContext(), "CREATE SCHEMA");
    if (if_exists(info) == IfExists::Replace) refuse_unsupported("CREATE OR REPLACE SCHEMA");
    if (duckdb::DefaultSchemaGenerator::IsDefaultSchema(info.schema) ||
        duckdb::DatabaseManager::Get(GetDatabase()).GetDatabase(transaction.GetContext(), info.schema)) {
        fail(duckdb::ExceptionType::CATALOG, "the name {} is reserved, and cannot be a schema's",
             quote_name(info.schema));
    }
    names_->create_schema(canonical_schema(info.schema), if_exists(info));
    return nullptr;
}

void LakeDatabase::DropSchema(duckdb::ClientContext& context, duckdb::DropInfo& info) {
    require_no_transaction(context, "DROP SCHEMA");
    const auto schema = canonical_schema(info.name);
    names_->drop_schema(schema, if_missing(info), dependents(info));
    auto& path = *duckdb::ClientData::Get(context).catalog_search_path;
    if (duckdb::StringUtil::CIEquals(path.GetDefault().schema, schema)) path.Reset();
    settle_search_path(context);
}

duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LakeDatabase::LookupSchema(duckdb::CatalogTransaction transaction,
                                                                            const duckdb::EntryLookupInfo& lookup,
                                                                            duckdb::OnEntryNotFound if_not_found) {
    const auto state = LakeTransaction::of(transaction.GetContext()).names();
    const auto found = state->schemas.find(duckdb::StringUtil::Lower(canonical_schema(lookup.GetEntryName())));
    if (found != state->schemas.end()) return &schema_entry(found->second);
    if (if_not_found == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
    throw duckdb::CatalogException(lookup.GetErrorContext(), "schema %s does not exist",
                                   quote_name(lookup.GetEntryName()));
}

void LakeDatabase::ScanSchemas(duckdb::ClientContext& context,
                               std::function<void(duckdb::SchemaCatalogEntry&)> callback) {
    const auto state = LakeTransaction::of(context).names();
    for (const auto& [key, schema] : state->schemas) callback(schema_entry(schema));
}

duckdb::unique_ptr<duckdb::LogicalOperator> LakeDatabase::BindCreateIndex(
    duckdb::Binder& /*binder*/, duckdb::CreateStatement& /*statement*/, duckdb::TableCatalogEntry& /*table*/,
    duckdb::unique_ptr<duckdb::LogicalOperator> /*plan*/) {
    refuse_unsupported("CREATE INDEX", "a materialized view builds the indexes that it needs");
}

LakeSchema& LakeDatabase::schema_entry(const std::string& schema) {
    const std::scoped_lock lock(mutex_);
    auto& entry = schemas_[schema];
    if (!entry) {
        duckdb::CreateSchemaInfo info;
        info.schema = schema;
        entry = std::make_unique<LakeSchema>(*this, info);
    }
    return *entry;
}

}  // namespace upwell
