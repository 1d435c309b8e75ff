// Enforcing a primary key.
#pragma once

#include "cache/cache.hpp"
#include "table/snapshot.hpp"

namespace upwell {

// The live rows of `after` whose key is also that of a later row, by the position of their file. The keys of `before`
// are known to be unique, and rows in its files count as earlier. The context has an open transaction.
std::map<size_t, RowBitmap> find_repeated_keys(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& before,
                                               const FileSet& after, const Positions& key);

}  // namespace upwell
