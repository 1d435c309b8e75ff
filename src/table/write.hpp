// Changing a table: a commit is built, persisted, then installed. None of this starts a DuckDB query.
#pragma once

#include <set>

#include "table/pending_commit.hpp"
#include "table/rows_edit.hpp"
#include "table/table.hpp"

namespace upwell {

// One commit in the making. Destroying it uncommitted removes the files that it wrote. Its edits are thread-safe,
// and it is not. An interrupt of the context stops a rewrite of files.
class TableWrite {
public:
    TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base);
    // Gives the table this definition and no rows. The base is null for a table that has no commit yet.
    TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base, TableDefinition definition);

    const TablePtr& table() const { return table_; }
    const TableDefinition& definition() const { return header_.definition; }

    const TableOptions& options() const { return header_.options; }
    RowsEdit& rows() { return *rows_; }
    // Starts empty if the base has no such state, or if it was dropped. Its columns have Delta's types, and are
    // those that it has had since it started.
    RowsEdit& state(const std::string& name, const Schema& schema);
    // Ends the life of its edit.
    void drop_state(const std::string& name);
    void set_domain(const std::string& domain, std::string text) { domains_[domain] = std::move(text); }

    // The commit is not made until this entry of another log is durable, which its writer may not have seen to.
    void depend_on(std::string entry_path) { prerequisites_.push_back(std::move(entry_path)); }

    // Atomic, and durable on return. Raises Fault::Conflict if a commit since the base stands in its way.
    // Small files are then compacted as needed, so latest() may be past the result. If nothing has changed, nothing
    // is committed and the result is the base. After an I/O error the commit may have been made. Call it once.
    SnapshotPtr commit(Operation operation, CommitKind kind = CommitKind::Write);

private:
    void start_rows(FileSetPtr files);
    DataFiles final_rows();

    duckdb::ClientContext& context_;
    TablePtr table_;
    SnapshotPtr base_;
    delta::Header header_;
    NewFiles new_files_;
    std::unique_ptr<RowsEdit> rows_;
    std::map<std::string, std::unique_ptr<RowsEdit>> states_;
    std::set<std::string> dropped_states_;
    std::map<std::string, std::string> domains_;
    std::vector<std::string> prerequisites_;
};

}  // namespace upwell
