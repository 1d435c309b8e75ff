#include "catalog/pins.hpp"

#include <duckdb/main/client_context.hpp>

namespace upwell {

Pins& Pins::of(duckdb::ClientContext& context) { return *context.registered_state->GetOrCreate<Pins>("upwell_pins"); }

SnapshotPtr Pins::pinned(const TimelinePtr& table) const {
    const auto found = pinned_.find(table);
    return found == pinned_.end() ? nullptr : found->second;
}

void Pins::record(ObjectUse use) {
    auto key = use.object->key();
    uses_.insert_or_assign(std::move(key), std::move(use));
}

}  // namespace upwell
