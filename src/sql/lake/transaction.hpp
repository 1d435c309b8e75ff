#pragma once

#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "catalog/new_table.hpp"
#include "catalog/pins.hpp"
#include "table/clauses.hpp"
#include "table/history.hpp"

namespace upwell {

// What a session and the lake tell each other about the running statement, where DuckDB would not carry it.
struct StatementNotes final : duckdb::ClientContextState {
    static StatementNotes& of(duckdb::ClientContext& context);

    // The INSERT is how DuckDB runs a COPY.
    bool copies = false;
    bool overwrites = false;
    // Of the INSERT's PARTITION clause: the values that it gives, by column.
    std::optional<std::map<std::string, duckdb::Value>> partition;
    // Of the CREATE TABLE.
    TableClauses clauses;
    // It is a user's query, which a materialized view may answer.
    bool may_be_rewritten = false;
    // Of USE VCLUSTER.
    std::optional<std::string> next_vcluster;
    // Why the commit failed. DuckDB keeps only the text.
    std::exception_ptr commit_error;
};

// The names and snapshots that one DuckDB transaction sees, each fixed at its first use, and its write to at most one
// table. Thread-safe.
class LakeTransaction final : public duckdb::Transaction {
public:
    static LakeTransaction& of(duckdb::ClientContext& context);

    LakeTransaction(duckdb::TransactionManager& owner, duckdb::ClientContext& client, Catalog& catalog);

    CatalogStatePtr names();
    ObjectUse use(const CatalogObjectPtr& object);
    // Fixes nothing, so its files are not to be read.
    ObjectUse glance(const CatalogObjectPtr& object);
    // Lasts until the transaction ends.
    SnapshotPtr hold(Timeline& table, int64_t version, const ObjectName& name);
    // For a name in a statement. Records the use.
    duckdb::CatalogEntry& bound_entry(duckdb::SchemaCatalogEntry& parent, const CatalogObjectPtr& object);
    duckdb::CatalogEntry& past_entry(duckdb::SchemaCatalogEntry& parent, const CatalogObjectPtr& object,
                                     const duckdb::BoundAtClause& moment);
    // For a listing, which a table that cannot be read does not spoil.
    duckdb::CatalogEntry& listed_entry(duckdb::SchemaCatalogEntry& parent, const CatalogObjectPtr& object);

    // With this transaction's own edits.
    FileSetPtr read(const CatalogObject& object);
    TableWrite& write(const CatalogObject& object, const std::string& operation);
    // A new table, or a new version of the table that it replaces.
    TableWrite& create(const ObjectName& name, TableDefinition definition, IfExists if_exists,
                       const std::string& operation);
    // The transaction cannot commit between these two, which is where a failed statement leaves it.
    void begin_edits() { ++unfinished_edits_; }
    void end_edits() { --unfinished_edits_; }

    bool has_written() const { return write_ || new_table_; }

    void commit();

private:
    struct Entry {
        // Of the snapshot that it describes. A pin may change that within a transaction.
        std::shared_ptr<const TableHeader> header;
        std::shared_ptr<duckdb::CatalogEntry> entry;
    };

    SnapshotPtr snapshot(const TimelinePtr& table);
    duckdb::CatalogEntry& entry(duckdb::SchemaCatalogEntry& parent, const ObjectUse& use);

    duckdb::ClientContext& client_;
    Catalog& catalog_;

    // Making one entry may look up another.
    std::recursive_mutex mutex_;
    CatalogStatePtr names_;
    std::map<TimelinePtr, HeldSnapshot> snapshots_;
    std::vector<LeasePtr> past_leases_;
    std::vector<std::shared_ptr<duckdb::CatalogEntry>> past_entries_;
    std::multimap<CatalogObjectPtr, Entry> entries_;
    std::set<TimelinePtr> tables_read_;

    // At most one of these two is set.
    std::unique_ptr<TableWrite> write_;
    std::unique_ptr<NewTable> new_table_;
    IfExists if_exists_ = IfExists::Fail;
    CatalogObject written_;
    std::string operation_;
    std::atomic<int> unfinished_edits_ = 0;
};

duckdb::unique_ptr<duckdb::TransactionManager> make_transaction_manager(duckdb::AttachedDatabase& attached,
                                                                        Catalog& catalog);

// For a statement that commits by itself, and so cannot be part of BEGIN ... COMMIT.
void require_no_transaction(duckdb::ClientContext& context, std::string_view statement);

}  // namespace upwell
