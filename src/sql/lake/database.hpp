// The lake as DuckDB sees it: the one database of an instance.
#pragma once

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/main/config.hpp>

#include "cache/cache.hpp"
#include "catalog/catalog.hpp"

namespace upwell {

class LakeSchema;

class LakeDatabase final : public duckdb::Catalog {
public:
    // An instance that is opened on the path kLakeDatabase with this configuration has the lake as its only database,
    // and each of its connections starts in the default schema.
    using Names = std::function<std::shared_ptr<upwell::Catalog>(const duckdb::shared_ptr<duckdb::DatabaseInstance>&)>;
    static void configure(duckdb::DBConfig& config, Names names);
    static LakeDatabase& of(duckdb::DatabaseInstance& instance);

    LakeDatabase(duckdb::AttachedDatabase& attached, std::shared_ptr<upwell::Catalog> names);
    ~LakeDatabase() override;

    upwell::Catalog& names() { return *names_; }
    Cache& cache() { return names_->cache(); }

    void Initialize(bool /*load_builtin*/) override {}
    std::string GetCatalogType() override;
    std::string GetDefaultSchema() const override { return kDefaultSchema; }
    bool SupportsTimeTravel() const override { return true; }
    bool InMemory() override { return false; }
    std::string GetDBPath() override { return names_->location(); }
    duckdb::DatabaseSize GetDatabaseSize(duckdb::ClientContext& context) override;

    duckdb::optional_ptr<duckdb::CatalogEntry> CreateSchema(duckdb::CatalogTransaction transaction,
                                                            duckdb::CreateSchemaInfo& info) override;
    duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction transaction,
                                                                  const duckdb::EntryLookupInfo& lookup,
                                                                  duckdb::OnEntryNotFound if_not_found) override;
    void ScanSchemas(duckdb::ClientContext& context,
                     std::function<void(duckdb::SchemaCatalogEntry&)> callback) override;

    // What is not supported is refused later, by name.
    duckdb::ErrorData SupportsCreateTable(duckdb::BoundCreateTableInfo& /*info*/) override { return {}; }
    duckdb::unique_ptr<duckdb::LogicalOperator> BindCreateIndex(
        duckdb::Binder& binder, duckdb::CreateStatement& statement, duckdb::TableCatalogEntry& table,
        duckdb::unique_ptr<duckdb::LogicalOperator> plan) override;

    // These are in plan_writes.cpp.
    using duckdb::Catalog::PlanDelete;
    using duckdb::Catalog::PlanUpdate;
    duckdb::PhysicalOperator& PlanCreateTableAs(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                                duckdb::LogicalCreateTable& op,
                                                duckdb::PhysicalOperator& plan) override;
    duckdb::PhysicalOperator& PlanInsert(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                         duckdb::LogicalInsert& op,
                                         duckdb::optional_ptr<duckdb::PhysicalOperator> plan) override;
    duckdb::PhysicalOperator& PlanDelete(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                         duckdb::LogicalDelete& op, duckdb::PhysicalOperator& plan) override;
    duckdb::PhysicalOperator& PlanUpdate(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                         duckdb::LogicalUpdate& op, duckdb::PhysicalOperator& plan) override;
    duckdb::PhysicalOperator& PlanMergeInto(duckdb::ClientContext& context, duckdb::PhysicalPlanGenerator& planner,
                                            duckdb::LogicalMergeInto& op, duckdb::PhysicalOperator& plan) override;

private:
    void DropSchema(duckdb::ClientContext& context, duckdb::DropInfo& info) override;
    LakeSchema& schema_entry(const std::string& schema);

    std::shared_ptr<upwell::Catalog> names_;
    std::mutex mutex_;
    // Never removed, because plans refer to them.
    std::map<std::string, std::unique_ptr<LakeSchema>> schemas_;
};

// DuckDB looks in a schema called `main` wherever none is given, so that is a second name of the default schema.
std::string canonical_schema(const std::string& schema);
// Spells the connection's search path with first names only. An empty one becomes the default schema.
void settle_search_path(duckdb::ClientContext& context);

}  // namespace upwell
