// Our catalog's objects as entries of DuckDB's.
#pragma once

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>

#include "catalog/pins.hpp"
#include "table/scan.hpp"

namespace upwell {

// A table or a materialized view, with the columns that it has in one transaction.
class LakeTable final : public duckdb::TableCatalogEntry,
                        public RowFinder,
                        public std::enable_shared_from_this<LakeTable> {
public:
    LakeTable(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo& info, CatalogObjectPtr object);
    // From now on it reads these rows, whatever the transaction's.
    void travel_to(FileSetPtr rows) { past_rows_ = std::move(rows); }

    const CatalogObjectPtr& object() const { return object_; }

    duckdb::TableFunction GetScanFunction(duckdb::ClientContext& context,
                                          duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override;
    using TableCatalogEntry::GetScanFunction;
    // The scan has them.
    duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext& context,
                                                             duckdb::column_t column) override;
    duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& context) override;
    // An update writes whole rows. It is marked `update_is_del_and_insert` only if it sets a column of the key.
    void BindUpdateConstraints(duckdb::Binder& binder, duckdb::LogicalGet& get, duckdb::LogicalProjection& projection,
                               duckdb::LogicalUpdate& update, duckdb::ClientContext& context) override;
    std::optional<std::vector<Row>> find(duckdb::ClientContext& context, const FileSetPtr& rows,
                                         const ReadRequest& request) const override;

private:
    std::vector<duckdb::LogicalIndex> key_columns() const;

    CatalogObjectPtr object_;
    FileSetPtr past_rows_;
};

// The CREATE statement of a plain view, under the name that it has now.
duckdb::unique_ptr<duckdb::CreateViewInfo> view_info(const CatalogObject& view);

// A table with no snapshot gets no columns.
std::shared_ptr<duckdb::CatalogEntry> make_entry(duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& parent,
                                                 const ObjectUse& use);

}  // namespace upwell
