#pragma once

#include "table/snapshot.hpp"

namespace upwell {

// A file before and after a commit. It is null where it is not in the table.
struct FileTransition {
    DataFilePtr before;
    DataFilePtr after;
};

// One version of a table, and how it differs from the one before.
struct Step {
    SnapshotPtr snapshot;
    // Without what a compaction did.
    std::vector<FileTransition> transitions;
    bool changes_schema = false;
};

// Each file that is not the same in both lists.
std::vector<FileTransition> compare_files(const DataFiles& before, const DataFiles& after);

// The rows that entered and left over these transitions, which are in order. Reads only the first and the last
// deletion vector of a file.
std::vector<FileChange> net_changes(const std::vector<FileTransition>& transitions);

}  // namespace upwell
