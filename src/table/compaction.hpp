// Laying a table's rows out anew, in a commit that readers of changes pass over.
#pragma once

#include "table/table.hpp"

namespace upwell {

// What the table's properties ask for after a commit that made this snapshot from the one before, which may be null.
void compact_after_commit(duckdb::ClientContext& context, Table& table, const SnapshotPtr& before,
                          const SnapshotPtr& base);

struct OptimizeRequest {
    // Of the snapshot, and whole partitions.
    DataFiles files;
    // Instead of the table's cluster columns.
    Positions z_order;
    // Also what is in good order already.
    bool rewrites_all = false;
};

struct OptimizeResult {
    DataFiles removed;
    DataFiles added;
    int64_t version = 0;
};

// Raises Fault::Conflict if another commit has touched one of the files.
OptimizeResult optimize(duckdb::ClientContext& context, Table& table, const SnapshotPtr& base,
                        const OptimizeRequest& request);

}  // namespace upwell
