#include "upkeep/lifecycle.hpp"

#include "table/delta/header.hpp"
#include "table/last_changes.hpp"
#include "table/partitions.hpp"
#include "table/write.hpp"

namespace upwell {
namespace {

bool is_in_use(Table& table, const Snapshot& seen) {
    return table.keep_folder().oldest_leased() || table.latest()->version != seen.version;
}

// A writer takes its lease and then makes sure that the table has a name, so one of the two gives way.
bool drop_unless_used(Catalog& catalog, const CatalogObject& object, const Snapshot& seen) {
    const auto table = catalog.table(object);
    const auto id = is_in_use(*table, seen) ? std::nullopt : catalog.drop_if_unused(object);
    if (!id) return false;
    if (!is_in_use(*table, seen)) return true;
    catalog.undrop(*id);
    return false;
}

}  // namespace

Removals enforce_lifecycle(duckdb::ClientContext& context, Catalog& catalog, const CatalogObject& object,
                           RunMode mode) {
    const auto table = catalog.table(object);
    const auto snapshot = table->latest();
    const auto days = snapshot->options().lifecycle_days;
    if (!days || !catalog.latest()->dependents(object.key()).empty()) return {};
    const auto cutoff_ms = catalog.host().clock->now_ms() - *days * kMsPerDay;
    if (std::max(object.undropped_ms, delta::header_of(*snapshot).metadata.created_ms) > cutoff_ms) return {};
    const LastChanges changes(*table, *snapshot);

    // A view that lost a partition would differ from its query.
    const auto& definition = snapshot->definition();
    if (definition.partition_columns.empty() || object.kind == ObjectKind::MaterializedView) {
        if (changes.latest_ms() > cutoff_ms) return {};
        if (mode == RunMode::Real && !drop_unless_used(catalog, object, *snapshot)) return {};
        return {{object.name, "drop", table->location()}};
    }

    Removals dropped;
    std::set<DataFilePtr> expired;
    for (const auto& [key, files] :
         files_by_partition(snapshot->rows->files, definition.schema, definition.partition_columns)) {
        if (changes.time_ms(files) > cutoff_ms) continue;
        expired.insert(files.begin(), files.end());
        dropped.push_back({object.name, "drop partition",
                           partition_of(*files[0], definition.schema, definition.partition_columns).text(definition)});
    }
    if (mode == RunMode::Dry || dropped.empty()) return dropped;
    auto kept = snapshot->rows->files;
    std::erase_if(kept, [&](const DataFilePtr& file) { return expired.contains(file); });
    TableWrite write(context, table, snapshot);
    write.rows().reset(std::move(kept));
    write.commit({"LIFECYCLE", {{"days", std::to_string(*days)}}});
    return dropped;
}

}  // namespace upwell
