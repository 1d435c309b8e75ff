#include "upkeep/holds.hpp"

#include "base/tasks.hpp"
#include "refresh/definition.hpp"

namespace upwell {

std::vector<ViewHold> view_holds(Catalog& catalog, const CatalogObject& table, int64_t retention_ms) {
    const auto state = catalog.latest();
    // It may have been renamed meanwhile.
    const auto current = state->find_by_folder(table.folder);
    const auto key = current ? current->key() : table.key();
    std::vector<ViewHold> holds;
    const auto add = [&](const CatalogObject& view, ViewHold hold) {
        if (view.kind != ObjectKind::MaterializedView || std::ranges::count(view.dependencies, key) == 0) return;
        const auto position = position_of(*catalog.table(view)->latest(), view.name);
        const auto input = std::ranges::find(position.inputs, table.folder, &ViewPosition::Input::identity);
        // With no plan, it is recomputed anyway.
        if (!position.plan || input == position.inputs.end()) return;
        hold.version = input->version.value_or(0);
        holds.push_back(std::move(hold));
    };
    for (const auto& [name, object] : state->objects) {
        try {
            add(*object, {object->name});
        } catch (const std::exception&) {
            if (catalog.latest()->find_by_folder(object->folder)) throw;
            // It was replaced or dropped meanwhile, and purged.
            return view_holds(catalog, table, retention_ms);
        }
    }
    for (const auto& dropped : state->discarded) {
        if (dropped.is_purged || catalog.host().clock->now_ms() - dropped.dropped_ms >= retention_ms) continue;
        attempt([&] { add(dropped.object, {.view = dropped.object.name, .is_dropped = true}); });
    }
    return holds;
}

}  // namespace upwell
