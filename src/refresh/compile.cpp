#include "refresh/compile.hpp"

#include "base/tasks.hpp"
#include "refresh/streaming.hpp"

namespace upwell {

bool has_same_inputs(const ViewPosition& position, const CatalogState& catalog) {
    return std::ranges::all_of(position.inputs, [&](const auto& input) { return input.find_in(catalog) != nullptr; });
}

std::shared_ptr<CompiledView> compile_view(const Site& site, const ObjectName& name, ViewDefinition definition,
                                           const CompiledView::Describe& describe, const SnapshotPtr& streamed) {
    // With no partition in hand, any value will do to find the query's columns.
    for (const auto& parameter : definition.parameters) definition.settings.variables.emplace(parameter, "'0'");
    const auto worker = std::make_shared<Worker>(site.pool, definition.settings.script());
    const Worker::Shift shift(*worker, site.caller, site.workshop.now_ms() * 1000);
    site.versions.pin_in(worker->context());
    std::optional<BatchScope> batch;
    if (definition.policy == Policy::Streaming)
        batch.emplace(worker->context(), StreamBatch::Purpose::Describe, streamed);
    const auto query = definition.query;
    try {
        auto compiled = std::make_shared<CompiledView>(worker, name, std::move(definition), describe);
        site.versions.adopt_from(worker->context());
        return compiled;
    } catch (const std::exception& error) {
        duckdb::ErrorData located(error);
        located.AddErrorLocation(query);
        located.Throw();
    }
}

std::shared_ptr<CompiledView> compile_stored_view(const Site& site, const ObjectName& name, const Snapshot& view) {
    const auto definition = definition_of(view, name);
    const auto describe = same_table_as(name, view.definition(), definition.renamed_columns);
    const auto position = position_of(view, name);
    const auto catalog = site.workshop.catalog().latest();
    const auto known = has_same_inputs(position, *catalog) ? known_columns_of(view, name) : KnownColumns();
    const auto streamed = definition.policy == Policy::Streaming ? std::make_shared<Snapshot>(view) : nullptr;
    Versions narrowed;
    bool hides_columns = false;
    for (const auto& input : position.inputs) {
        if (!known.contains(input.identity)) continue;
        const auto table = site.workshop.catalog().timeline(*input.find_in(*catalog));
        narrowed.set(table, with_only(site.versions.of(table), known.at(input.identity)));
        hides_columns |= narrowed.of(table) != site.versions.of(table);
    }
    std::shared_ptr<CompiledView> compiled;
    if (hides_columns)
        attempt([&] {
            compiled =
                compile_view({site.workshop, site.caller, narrowed, site.pool}, name, definition, describe, streamed);
        });
    return compiled ? compiled : compile_view(site, name, definition, describe, streamed);
}

SourceRanges sources_now(const CompiledView& compiled, Versions& versions) {
    SourceRanges sources;
    for (const auto& source : compiled.sources()) sources[source.id].after = source.as_seen(versions.of(source.table));
    return sources;
}

}  // namespace upwell
