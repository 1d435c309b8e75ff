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
FileGroups groups_for_commit(const DataFiles& files, DeletionVectors vectors);

// What is worth rewriting: many files of about one size, and a file with a tenth of its rows deleted.
FileGroups groups_for_compaction(const DataFiles& files);

// The same live rows, with each group's new files in the place of its first.
DataFiles rewrite(const FileTarget& target, const DataFiles& files, const FileGroups& groups);

void copy_live_rows(const FileTarget& target, const DataFiles& files, FileSink& sink);

}  // namespace upwell
