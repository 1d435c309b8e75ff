// Delta's classic checkpoints: one Parquet file with the actions that make a snapshot.
#pragma once

#include <duckdb/main/client_context.hpp>

#include "base/host.hpp"
#include "base/numbered_log.hpp"
#include "table/delta/actions.hpp"

namespace upwell::delta {

// The checkpoint appears whole or not at all.
void write_checkpoint(duckdb::ClientContext& context, FileStore& store, const NumberedLog& log, int64_t version,
                      const Commit& summary);

// Without the tombstones of removed files.
// The whole checkpoints of every kind: the paths of their parts, by version.
using Checkpoints = std::map<int64_t, std::vector<std::string>>;
Checkpoints checkpoints_in(const NumberedLog& log, const NumberedLog::Listing& listing);

// With what its sidecars hold.
Commit read_checkpoint(const Host& host, const std::vector<std::string>& parts);

}  // namespace upwell::delta
