// Changing a table: a commit is built, persisted, then installed. None of this starts a DuckDB query.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>

#include "table/table.hpp"

namespace upwell {

// One thread's stream of new rows.
class RowAppender {
public:
    // The chunk has the schema's types.
    void append(duckdb::DataChunk& chunk);
    // Rows too few for a file of their own are pooled with those of the other appenders.
    void finish();
};

// Pending changes to one file set. Thread-safe.
class RowsEdit {
public:
    std::unique_ptr<RowAppender> appender();
    // The file is one of current(), and the rows are live in it.
    void remove(const DataFilePtr& file, const RowBitmap& rows);
    void clear();
    // The rows with the edits so far; every appender has finished. It can be scanned and read at once, and more
    // edits may follow. The commit may lay the same rows out in other files.
    FileSetPtr current();
};

// One commit in the making. Destroying it uncommitted removes the files that it wrote.
class TableWrite {
public:
    TableWrite(duckdb::ClientContext& context, TablePtr table, SnapshotPtr base);

    RowsEdit& rows();
    // Starts empty if the base has no such state. Its columns have Delta's types.
    RowsEdit& state(const std::string& name, const Schema& schema);
    void drop_state(const std::string& name);
    void set_domain(const std::string& domain, std::string text);

    // Atomic, and durable on return. Raises Fault::Conflict if a commit since the base stands in its way.
    // Small files are then compacted as needed, so latest() may be past the result.
    SnapshotPtr commit(const std::string& operation);
};

}  // namespace upwell
