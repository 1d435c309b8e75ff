// A table's past, as users name it.
#pragma once

#include "table/table.hpp"

namespace upwell {

// A snapshot, and the lease that keeps its files.
struct HeldSnapshot {
    SnapshotPtr snapshot;
    LeasePtr lease;
};

HeldSnapshot hold_latest(Timeline& table);

// In these the name is for errors, which say what there is instead.

HeldSnapshot hold_version(Timeline& table, int64_t version, const std::string& name);
// The version that the table had at that time.
int64_t version_as_of(Timeline& table, int64_t time_ms, const std::string& name);

// Gives the table the rows and the definition of an earlier version, in a new one.
SnapshotPtr restore(duckdb::ClientContext& context, const TablePtr& table, const Snapshot& earlier);

duckdb::Value timestamp_value(int64_t time_ms);

}  // namespace upwell
