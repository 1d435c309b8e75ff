// The one model of stored rows: immutable files, each with a bitmap of deleted rows.
// Everything here is immutable once shared, and so thread-safe.
#pragma once

#include <duckdb/common/types.hpp>
#include <map>
#include <memory>
#include <roaring/roaring.hh>
#include <string>
#include <vector>

namespace upwell {

// Positions of rows within one file.
using RowBitmap = roaring::Roaring;

struct Column {
    std::string name;
    duckdb::LogicalType type;
    bool nullable = true;
    // An SQL expression, or empty for NULL.
    std::string default_sql;

    bool operator==(const Column&) const = default;
};
using Schema = std::vector<Column>;

// What CREATE TABLE says about a table.
struct TableDefinition {
    // Of Delta's types.
    Schema schema;
    // Positions in the schema.
    std::vector<duckdb::idx_t> primary_key;
    std::map<std::string, std::string> properties;

    bool operator==(const TableDefinition&) const = default;
};

class DataFile {
public:
    // Names the file's content for good: equal whichever rows are deleted, in every process, and never reused.
    uint64_t id() const;
    // Deleted ones included. Below 2^32.
    uint64_t rows() const;
    uint64_t live_rows() const;
    // Read on first use.
    const RowBitmap& deleted() const;
};
using DataFilePtr = std::shared_ptr<const DataFile>;

// The rows of a table, or of one of a view's states, at one moment.
struct FileSet {
    // The same at every version of that table or state, and different for every other.
    std::string id;
    Schema schema;
    // Oldest first.
    std::vector<DataFilePtr> files;

    uint64_t live_rows() const;
};
using FileSetPtr = std::shared_ptr<const FileSet>;

struct Snapshot {
    int64_t version = 0;
    FileSetPtr rows;
    // Rows that are committed with the table and that other engines do not see, by name.
    std::map<std::string, FileSetPtr> states;
    // Text that is committed with the table, by Delta metadata domain.
    std::map<std::string, std::string> domains;
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// Some rows of a file that entered (+1) or left (-1) a table.
struct FileChange {
    DataFilePtr file;
    RowBitmap rows;
    int weight = 0;
};

}  // namespace upwell
