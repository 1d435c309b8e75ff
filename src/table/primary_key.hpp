#pragma once

#include <duckdb/common/types/value.hpp>
#include <optional>

#include "table/snapshot.hpp"

namespace upwell {

// The values of a key that two live rows of `after` share, if there is one. The keys of `before` are known to be
// unique, so only files whose statistics overlap the new keys are read.
std::optional<std::vector<duckdb::Value>> find_duplicate_key(duckdb::ClientContext& context, const FileSet& before,
                                                             const FileSet& after,
                                                             const std::vector<duckdb::idx_t>& key);

}  // namespace upwell
