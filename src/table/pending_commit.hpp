#pragma once

#include "table/delta/header.hpp"
#include "table/file_sink.hpp"
#include "table/table.hpp"

namespace upwell {

enum class CommitKind : uint8_t {
    Write,
    // Only adds rows, and did not read the table to make them.
    BlindAppend,
    // Moves rows between files and changes none.
    Compaction,
};

// Turns the final lists of files into one entry of the log. The files are written; their deletions need not be.
class PendingCommit {
public:
    // The base is null for a table's first commit. The arguments outlive the object.
    PendingCommit(Table& table, SnapshotPtr base, delta::Header header, NewFiles& new_files, CommitKind kind);

    void set_rows(const DataFiles& files);
    void set_state(const std::string& name, const Schema& schema, const DataFiles& files);
    void drop_state(const std::string& name);
    void set_domain(const std::string& domain, const std::string& text);

    // Takes the files that it names out of `new_files`, unless it is known not to have been committed. Commits
    // nothing and returns the base if nothing differs. Writes a checkpoint when one is due.
    SnapshotPtr persist(duckdb::ClientContext& context, const std::string& operation);

private:
    DataFiles pack_deletions(DataFiles files);
    void add_header_actions();
    std::vector<std::string> release_new_paths();

    Table& table_;
    SnapshotPtr base_;
    delta::Header header_;
    NewFiles& new_files_;
    CommitKind kind_;
    delta::Commit commit_;
    delta::KnownFiles named_files_;
    delta::VectorPack vectors_;
};

}  // namespace upwell
