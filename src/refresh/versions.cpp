#include "refresh/versions.hpp"

#include "catalog/pins.hpp"

namespace upwell {

SnapshotPtr Versions::of(const TimelinePtr& table) {
    const std::scoped_lock lock(mutex_);
    if (const auto pinned = pinned_.find(table); pinned != pinned_.end()) return pinned->second;
    return pinned_.emplace(table, table->latest()).first->second;
}

void Versions::set(const TimelinePtr& table, SnapshotPtr snapshot) {
    const std::scoped_lock lock(mutex_);
    pinned_[table] = std::move(snapshot);
}

void Versions::pin_in(duckdb::ClientContext& context) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [table, snapshot] : pinned_) Pins::of(context).pin(table, snapshot);
}

void Versions::adopt_from(duckdb::ClientContext& context) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, use] : Pins::of(context).uses()) {
        if (use.table) pinned_.emplace(use.table, use.snapshot);
    }
}

}  // namespace upwell
