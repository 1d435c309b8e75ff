#pragma once

#include <optional>

#include "table/snapshot.hpp"

namespace upwell {

// A table's history of snapshots, as every process has committed it. Thread-safe.
class Table {
public:
    const std::string& location() const;
    // Costs one file look-up when nothing is new, and then returns the same pointer.
    SnapshotPtr latest();
    // Null if the log no longer reaches that version.
    SnapshotPtr at(int64_t version);
    // What the commits after `from`, up to and including `to`, did to the rows. A commit that only compacts adds
    // nothing, and a row that came and went is in neither list; a rewritten row may be in both.
    std::vector<FileChange> changes(const Snapshot& from, const Snapshot& to);
};
using TablePtr = std::shared_ptr<Table>;

}  // namespace upwell
