// Which files are rewritten, and when.
#pragma once

#include "table/file_sink.hpp"

namespace upwell {

// A file of up to this many rows is rewritten, where a larger one gets a deletion vector.
inline constexpr uint64_t kSmallFileRows = 2048;

enum class DeletionVectors : uint8_t { Allowed, Forbidden };

// The live rows of each group go into new files together. A group keeps the order of the list that it came from.
using FileGroups = std::vector<DataFiles>;

// What a commit must rewrite: files that are only in memory, and files whose new deletions get no vector.
FileGroups groups_for_commit(const FileTarget& target, const DataFiles& files, DeletionVectors vectors);

// The next three take the written files of one partition.

// What is worth rewriting after any commit: many files of about one size, and a file with a tenth of its rows deleted.
FileGroups groups_for_compaction(const DataFiles& files);
// What leaves the fewest files, and no deleted rows.
FileGroups groups_for_packing(const DataFiles& files);
// What leaves the rows in the order of the target's cluster columns.
FileGroups groups_for_clustering(const FileTarget& target, const DataFiles& files);

// The groups that `choose` makes of each partition's files.
FileGroups groups_by_partition(const FileTarget& target, const DataFiles& files,
                               const std::function<FileGroups(const DataFiles&)>& choose);

// The same live rows, with each group's new files in the place of its first.
DataFiles rewrite(const FileTarget& target, const DataFiles& files, const FileGroups& groups);

void copy_live_rows(const FileTarget& target, const DataFiles& files, FileSink& sink);

}  // namespace upwell
