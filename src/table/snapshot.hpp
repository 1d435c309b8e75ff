// The one model of stored rows: immutable files, each with a bitmap of deleted rows.
// Everything here is immutable once shared, and so thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "table/data_file.hpp"
#include "table/properties.hpp"
#include "table/schema.hpp"

namespace upwell {

// What a table's metadata says. A format may add its own.
struct TableHeader {
    TableDefinition definition;
    TableOptions options;
    TableFolderPtr folder;
    // Equal for headers of the same metadata.
    uint64_t revision = 0;

    TableHeader() = default;
    TableHeader(const TableHeader&) = default;
    TableHeader& operator=(const TableHeader&) = default;
    virtual ~TableHeader() = default;
};

// Tells one moment of an external table from every other. Its version does not: a table that is made anew or rolled
// back uses its numbers again.
struct Mark {
    std::string table;
    uint64_t rows = 0;

    bool operator==(const Mark&) const = default;
};

// That of a table before its first commit.
inline constexpr int64_t kNoVersion = -1;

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
    // When it was committed. Zero if that is unknown, as for one that comes from a checkpoint.
    int64_t time_ms = 0;
    FileSetPtr rows;
    // Rows that are committed with the table and that other engines do not see, by name.
    std::map<std::string, FileSetPtr> states;
    // Text that is committed with the table, by Delta metadata domain.
    std::map<std::string, std::string> domains;
    // The same pointer until a commit changes the definition or the protocol.
    std::shared_ptr<const TableHeader> header;
    // Only of an external table.
    std::optional<Mark> mark;

    const TableDefinition& definition() const { return header->definition; }
    const TableOptions& options() const { return header->options; }
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// Some rows of a file that entered (+1) or left (-1) a table.
struct FileChange {
    DataFilePtr file;
    RowBitmap rows;
    int weight = 0;
};

}  // namespace upwell
