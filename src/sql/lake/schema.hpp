#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>

#include "catalog/object.hpp"

namespace upwell {

// One of the lake's schemas. It holds nothing: each transaction has entries of its own.
class LakeSchema final : public duckdb::SchemaCatalogEntry {
public:
    using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
    using Transaction = duckdb::CatalogTransaction;
    using Visitor = std::function<void(duckdb::CatalogEntry&)>;

    using SchemaCatalogEntry::SchemaCatalogEntry;

    Entry LookupEntry(Transaction transaction, const duckdb::EntryLookupInfo& lookup) override;
    duckdb::SimilarCatalogEntry GetSimilarEntry(Transaction transaction,
                                                const duckdb::EntryLookupInfo& lookup) override;
    void Scan(duckdb::ClientContext& context, duckdb::CatalogType wanted, const Visitor& visit) override;

    Entry CreateTable(Transaction transaction, duckdb::BoundCreateTableInfo& info) override;
    Entry CreateView(Transaction transaction, duckdb::CreateViewInfo& info) override;
    Entry CreateFunction(Transaction transaction, duckdb::CreateFunctionInfo& info) override;
    void DropEntry(duckdb::ClientContext& context, duckdb::DropInfo& info) override;

    // These are refused.
    void Scan(duckdb::CatalogType wanted, const Visitor& visit) override;
    Entry CreateIndex(Transaction transaction, duckdb::CreateIndexInfo& info,
                      duckdb::TableCatalogEntry& table) override;
    Entry CreateSequence(Transaction transaction, duckdb::CreateSequenceInfo& info) override;
    Entry CreateTableFunction(Transaction transaction, duckdb::CreateTableFunctionInfo& info) override;
    Entry CreateCopyFunction(Transaction transaction, duckdb::CreateCopyFunctionInfo& info) override;
    Entry CreatePragmaFunction(Transaction transaction, duckdb::CreatePragmaFunctionInfo& info) override;
    Entry CreateCollation(Transaction transaction, duckdb::CreateCollationInfo& info) override;
    Entry CreateType(Transaction transaction, duckdb::CreateTypeInfo& info) override;
    void Alter(Transaction transaction, duckdb::AlterInfo& info) override;

private:
    std::vector<CatalogObjectPtr> objects(duckdb::ClientContext& context, duckdb::CatalogType wanted) const;
    void create_from_sql(duckdb::ClientContext& context, CatalogObject object, const duckdb::CreateInfo& info);
};

}  // namespace upwell
