#pragma once

#include "catalog/catalog.hpp"
#include "table/write.hpp"

namespace upwell {

// A table or materialized view in the making. It has a folder of its own, and no name until it is published.
// Destroying it unpublished removes the folder.
class NewTable {
public:
    // Sets the object's folder.
    NewTable(duckdb::ClientContext& context, Catalog& catalog, CatalogObject object, TableDefinition definition);
    ~NewTable();
    NewTable(const NewTable&) = delete;
    NewTable& operator=(const NewTable&) = delete;

    const CatalogObject& object() const { return object_; }
    const TablePtr& table() const { return table_; }
    // The first commit.
    TableWrite& write() { return *write_; }

    // Commits write(), then gives the table its name. Null if an existing object was kept.
    SnapshotPtr publish(const std::string& operation, IfExists if_exists);

private:
    Catalog& catalog_;
    CatalogObject object_;
    TablePtr table_;
    std::unique_ptr<TableWrite> write_;
    bool may_be_named_ = false;
};

// Relative to the lake. Each call gives another.
std::string new_table_folder(const ObjectName& name);
// Whether a path inside the lake has the form that a new table's gets.
bool is_table_folder(const std::string& folder);

}  // namespace upwell
