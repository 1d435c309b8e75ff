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

// For the table's history.
struct Operation {
    Operation(const char* verb) : name(verb) {}
    Operation(std::string verb, std::map<std::string, std::string> details = {})
        : name(std::move(verb)), parameters(std::move(details)) {}

    std::string name;
    std::map<std::string, std::string> parameters;
};

// Turns the final lists of files into one entry of the log. The files are written; their deletions need not be.
class PendingCommit {
public:
    // The base is null for a table's first commit. The arguments outlive the object.
    PendingCommit(Table& table, SnapshotPtr base, delta::Header header, NewFiles& new_files, CommitKind kind);

    // Writes the files of the change feed, if the table has one.
    void set_rows(duckdb::ClientContext& context, const DataFiles& files);
    void set_state(const std::string& name, const Schema& schema, const DataFiles& files);
    void drop_state(const std::string& name);
    void set_domain(const std::string& domain, const std::string& text);

    // Takes the files that it names out of `new_files`, unless it is known not to have been committed. Commits
    // nothing and returns the base if nothing differs. Writes a checkpoint when one is due.
    // The files in `after` are made durable first.
    SnapshotPtr persist(duckdb::ClientContext& context, Operation operation, std::vector<std::string> after = {});

private:
    DataFiles pack_deletions(DataFiles files);
    void add_change_files(duckdb::ClientContext& context, const std::vector<FileTransition>& transitions);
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
