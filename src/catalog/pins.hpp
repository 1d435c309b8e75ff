#pragma once

#include <duckdb/main/client_context_state.hpp>
#include <map>

#include "catalog/catalog.hpp"

namespace upwell {

// An object that a statement named. The table and the snapshot are null for a plain view or a macro.
struct ObjectUse {
    CatalogObjectPtr object;
    TimelinePtr table;
    SnapshotPtr snapshot;
};

// Which snapshots one DuckDB connection's statements see, and what they have used. A table with no pin is read at its
// latest version, which then holds until the DuckDB transaction ends. Use it between statements.
class Pins : public duckdb::ClientContextState {
public:
    static Pins& of(duckdb::ClientContext& context);

    // Takes effect at once, also in an open transaction.
    void pin(const TimelinePtr& table, SnapshotPtr snapshot) { pinned_[table] = std::move(snapshot); }
    void unpin_all() { pinned_.clear(); }
    // Null if the table has no pin.
    SnapshotPtr pinned(const TimelinePtr& table) const;

    // What has been bound since forget_uses(), through plain views and macros too. Each object is there once.
    const std::map<ObjectKey, ObjectUse>& uses() const { return uses_; }
    void record(ObjectUse use);
    void forget_uses() { uses_.clear(); }

private:
    std::map<TimelinePtr, SnapshotPtr> pinned_;
    std::map<ObjectKey, ObjectUse> uses_;
};

}  // namespace upwell
