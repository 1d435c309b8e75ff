#include "refresh/freshness.hpp"

#include "refresh/instance.hpp"

namespace upwell {
namespace {

// A refresh does not record a few commits that change no file.
bool has_same_files(Timeline& table, const ViewPosition::Input& input, const Snapshot& now) {
    if (input.is_level_with(now)) return true;
    const auto version = input.version.value_or(0);
    if (now.mark || version > now.version || now.version - version >= kMostVersionsBehind) return false;
    const auto read = table.at(version);
    return read && read->rows->schema == now.rows->schema && compare_files(read->rows->files, now.rows->files).empty();
}

}  // namespace

bool is_level(Catalog& catalog, const CatalogState& names, const ViewPosition& position,
              const SnapshotOf& snapshot_of) {
    return position.is_settled() && std::ranges::all_of(position.inputs, [&](const ViewPosition::Input& input) {
               const auto object = input.find_in(names);
               return object &&
                      (!input.version || has_same_files(*catalog.timeline(*object), input, *snapshot_of(object)));
           });
}

std::optional<int64_t> Staleness::since_ms(const CatalogObject& view) {
    if (const auto known = known_.find(view.folder); known != known_.end()) return known->second;
    return known_[view.folder] = find(view);
}

std::optional<int64_t> Staleness::find(const CatalogObject& view) {
    const auto snapshot = catalog_.table(view)->latest();
    auto position = position_of(*snapshot, view.name);
    if (!view.options.is_parameterised) return find(position);
    // Older partitions are meant to stay behind.
    for (const auto& instance : Instance::all_of(*snapshot, view.name)) {
        auto own = position_of(*instance.seen_in(snapshot), view.name);
        if (own.now_micros >= position.now_micros) position = std::move(own);
    }
    return find(position);
}

std::optional<int64_t> Staleness::find(const ViewPosition& position) {
    const auto refreshed_ms = position.now_micros / 1000;
    if (!position.is_settled()) return refreshed_ms;
    std::optional<int64_t> since;
    const auto add = [&](int64_t time_ms) { since = std::min(since.value_or(time_ms), time_ms); };
    for (const auto& input : position.inputs) {
        const auto object = input.find_in(*names_);
        if (!object) return refreshed_ms;
        if (!input.version) continue;
        const bool comes_first = object->kind == ObjectKind::MaterializedView && !object->options.is_parameterised;
        if (const auto upstream = comes_first ? since_ms(*object) : std::nullopt) add(*upstream);
        const auto table = catalog_.timeline(*object);
        const auto now = table->latest();
        if (has_same_files(*table, input, *now)) continue;
        // Iceberg's versions have no order.
        const auto next = table->describe(*input.version + 1);
        add(std::max(refreshed_ms, next ? next->time_ms : now->time_ms));
    }
    return since;
}

}  // namespace upwell
