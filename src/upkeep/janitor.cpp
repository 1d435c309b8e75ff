#include "upkeep/janitor.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "catalog/new_table.hpp"
#include "table/vacuum.hpp"
#include "upkeep/holds.hpp"
#include "upkeep/lifecycle.hpp"

namespace upwell {
namespace {

constexpr int64_t kVersionsBetweenLooks = 64;

}  // namespace

std::optional<int64_t> Janitor::oldest_needed(const CatalogObject& object, int64_t retention_ms) {
    const auto holds = view_holds(catalog_, object, retention_ms);
    return holds.empty() ? std::nullopt : std::optional(std::ranges::min(holds, {}, &ViewHold::version).version);
}

Removals Janitor::clean(duckdb::ClientContext& context, const CatalogObject& object, const Request& request) {
    auto removals = enforce_lifecycle(context, catalog_, object, request.mode);
    const auto table = catalog_.table(object);
    const auto retention_ms = request.retention_ms.value_or(table->latest()->options().data_retention_ms);
    const VacuumRequest files{request.retention_ms, [&] { return oldest_needed(object, retention_ms); },
                              request.mode == RunMode::Dry};
    for (const auto& [path, bytes] : vacuum(*table, files))
        removals.push_back({object.name, "delete file", path, bytes});
    return removals;
}

Removals Janitor::clean_lake(duckdb::ClientContext& context, const Request& request) {
    Removals removals;
    std::exception_ptr failure;
    const auto try_to = [&](const std::function<void()>& work) {
        throw_if_interrupted(context);
        try {
            work();
        } catch (const std::exception&) {
            if (!failure) failure = std::current_exception();
        }
    };
    const auto state = catalog_.latest();
    std::set<std::string> known_folders;
    for (const auto& dropped : state->discarded) {
        known_folders.insert(dropped.object.folder);
        try_to([&] { purge_dropped(dropped, request, removals); });
    }
    for (const auto& [key, object] : state->objects) {
        if (!object->is_managed()) continue;
        known_folders.insert(object->folder);
        try_to([&] {
            try {
                std::ranges::move(clean(context, *object, request), std::back_inserter(removals));
            } catch (const std::exception&) {
                // Otherwise it was dropped meanwhile, and another clean-up may have purged it.
                if (catalog_.latest()->find_by_folder(object->folder)) throw;
            }
        });
    }
    auto& store = *catalog_.host().store;
    for (const auto& [schema, status] : store.entries(catalog_.location())) {
        const auto path = catalog_.location() + "/" + schema;
        if (status.kind != FileStatus::Kind::Folder) continue;
        try_to([&] {
            for (const auto& name : store.list(path)) {
                const auto folder = fmt::format("{}/{}", schema, name);
                if (is_table_folder(folder) && !known_folders.contains(folder))
                    remove_unfinished(folder, request.mode, removals);
            }
        });
    }
    if (failure) std::rethrow_exception(failure);
    return removals;
}

int64_t Janitor::kept_until_ms(const DroppedObject& dropped, std::optional<int64_t> retention_ms) {
    if (!retention_ms && dropped.object.is_managed())
        retention_ms = catalog_.table(dropped.object)->latest()->options().data_retention_ms;
    return dropped.dropped_ms + retention_ms.value_or(TableOptions().data_retention_ms);
}

// One that cannot be read may have a long retention, and so stays until a request gives another.
void Janitor::purge_dropped(const DroppedObject& dropped, const Request& request, Removals& removals) {
    const auto& object = dropped.object;
    bool is_due = dropped.is_purged;
    if (!is_due)
        attempt([&] { is_due = kept_until_ms(dropped, request.retention_ms) <= catalog_.host().clock->now_ms(); });
    if (!is_due || (object.is_managed() && catalog_.table(object)->keep_folder().oldest_leased())) return;
    if (request.mode == RunMode::Real) catalog_.purge(dropped.id);
    removals.push_back({object.name, "purge", object.is_managed() ? catalog_.table(object)->location() : ""});
}

// A folder that the catalog does not know may be somebody's all the same. It goes only if it shows a CREATE that died.
void Janitor::remove_unfinished(const std::string& folder, RunMode mode, Removals& removals) {
    const Table table(catalog_.host(), catalog_.location() + "/" + folder);
    const auto leases = table.keep_folder().expired_leases();
    if (leases.empty() || leases.back().version > 0 || table.keep_folder().oldest_leased() ||
        table.log().list().newest > 1)
        return;
    const auto state = catalog_.latest();
    const auto is_there = [&](const DroppedObject& dropped) { return dropped.object.folder == folder; };
    if (state->find_by_folder(folder) || std::ranges::any_of(state->discarded, is_there)) return;
    if (mode == RunMode::Real) catalog_.host().store->remove_folder(table.location());
    removals.push_back({std::nullopt, "purge", table.location()});
}

// A vacuum reads every commit that it keeps, so it waits until a fair share of them can go.
bool Janitor::is_worth_cleaning(const CatalogObject& object) {
    const auto table = catalog_.table(object);
    const auto latest = table->latest();
    const auto retention_ms = latest->options().data_retention_ms;
    const auto horizon = table->keep_folder().horizon();
    const auto goal = horizon + std::max(kVersionsBetweenLooks / 2, (latest->version - horizon) / 8);
    const auto commit = table->commit_of(goal);
    return commit && commit->time_ms <= catalog_.host().clock->now_ms() - retention_ms &&
           oldest_needed(object, retention_ms).value_or(goal) >= goal;
}

bool Janitor::claim_today() {
    const auto today = catalog_.host().clock->now_ms() / kMsPerDay;
    if (last_day_.exchange(today) == today) return false;
    auto& store = *catalog_.host().store;
    const auto folder = catalog_.location() + "/_catalog/cleaned/";
    const auto name = std::to_string(today);
    if (store.exists(folder + name) || !store.put_if_absent(folder + name, "", {})) return false;
    for (const auto& other : store.list(folder)) {
        if (whole_number(other).value_or(today) < today) store.remove(folder + other);
    }
    return true;
}

void Janitor::clean_if_due(duckdb::ClientContext& context) noexcept {
    attempt([&] {
        const auto written = catalog_.take_own_versions();
        if (written.empty()) return;
        if (claim_today()) clean_lake(context, {});
        for (const auto& [folder, versions] : written) {
            if (std::ranges::none_of(versions,
                                     [](int64_t version) { return (version + 1) % kVersionsBetweenLooks == 0; }))
                continue;
            const auto object = catalog_.latest()->find_by_folder(folder);
            if (object && is_worth_cleaning(*object)) clean(context, *object, {});
        }
    });
}

}  // namespace upwell
