// Private to this folder.
#pragma once

#include <duckdb/main/client_context.hpp>
#include <mutex>

#include "table/timeline.hpp"

namespace upwell {

// The one version of each table that all the views of a statement see. Thread-safe.
class Versions {
public:
    SnapshotPtr of(const TimelinePtr& table);
    void set(const TimelinePtr& table, SnapshotPtr snapshot);
    void pin_in(duckdb::ClientContext& context);
    // Takes those that a query has just bound, for tables that have none yet.
    void adopt_from(duckdb::ClientContext& context);

private:
    std::mutex mutex_;
    std::map<TimelinePtr, SnapshotPtr> pinned_;
};

}  // namespace upwell
