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

namespace delta {
struct Header;
}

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
    std::shared_ptr<const delta::Header> header;

    const TableDefinition& definition() const;
    const TableOptions& options() const;
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// Some rows of a file that entered (+1) or left (-1) a table.
struct FileChange {
    DataFilePtr file;
    RowBitmap rows;
    int weight = 0;
};

}  // namespace upwell
