// A copy-on-write change removes whole files and adds nearly the same rows again.
#pragma once

#include <duckdb/main/client_context.hpp>

#include "table/snapshot.hpp"

namespace upwell {

// How many rows without_rewritten_rows() would read. Zero if it would leave the changes as they are.
uint64_t rows_to_sift(const std::vector<FileChange>& changes);

// The same change on these columns, without most pairs of a removed and an added row that are identical in them.
// What is left is in memory, and has no other column.
std::vector<FileChange> without_rewritten_rows(duckdb::ClientContext& context, const Schema& schema,
                                               const Positions& columns, const std::vector<FileChange>& changes);

}  // namespace upwell
