#include "refresh/creation.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "catalog/new_table.hpp"
#include "exec/indexes.hpp"
#include "refresh/refresh.hpp"
#include "refresh/streaming.hpp"

namespace upwell {
namespace {

// Whether the view's rows are those that the new definition would give at its position.
bool is_defined_alike(const Site& site, const Snapshot& stored, const NewView& view, const CompiledView& compiled,
                      const CatalogState& catalog) {
    auto definition = view.definition;
    auto table = compiled.table();
    // These can change with no new rows.
    definition.policy = definition_of(stored, view.name).policy;
    table.comment = stored.definition().comment;
    table.inferred_key = stored.definition().inferred_key;
    table.properties = stored.definition().properties;
    for (size_t at = 0; at < std::min(table.schema.size(), stored.rows->schema.size()); ++at)
        table.schema[at].comment = stored.rows->schema[at].comment;
    if (definition != definition_of(stored, view.name) || table != stored.definition() ||
        !has_same_inputs(position_of(stored, view.name), catalog))
        return false;
    if (encode(known_columns_of(stored, view.name)) == compiled.known_columns()) return true;
    // A source has other columns, which the query may not use.
    const auto earlier = compile_stored_view(site, view.name, stored);
    return compiled.plan() != nullptr && earlier->plan() != nullptr &&
           compiled.plan()->plan->digest == earlier->plan()->plan->digest;
}

void redescribe(const Site& site, const CatalogObject& existing, const NewView& view, const CompiledView& compiled,
                TableDefinition table) {
    const Workshop::Turn turn(site.workshop, existing, site.caller.activity);
    const Worker::Shift shift(compiled.worker(), site.caller, 0);
    const auto stored = turn->table->latest();
    table.inferred_key = stored->definition().inferred_key;
    // Such as the one that comes with the first deletion vector.
    for (const auto& [key, value] : stored->definition().properties) {
        if (key == kDeletionVectorsProperty) table.properties.emplace(key, value);
    }
    if (table == stored->definition() && view.definition == definition_of(*stored, view.name)) return;
    TableWrite write(compiled.worker().context(), turn->table, stored, table);
    write.rows().reset(stored->rows->files);
    write.set_domain(kDefinitionDomain, encode(view.definition));
    if (compiled.is_streaming()) {
        // The new query may have sources that the position does not name.
        auto position = position_of(*stored, view.name);
        position.moves_alone = true;
        write.set_domain(kPositionDomain, encode(position));
    }
    write.commit("CREATE OR REPLACE MATERIALIZED VIEW");
}

void take_options(Catalog& names, const CatalogObject& existing, ViewOptions options) {
    options.is_suspended = existing.options.is_suspended;
    if (options.schedule.sql() == existing.options.schedule.sql()) options.schedule = existing.options.schedule;
    if (options != existing.options) names.update(existing, [&](CatalogObject& object) { object.options = options; });
}

// As after any CREATE, the rows are fresh.
void refresh_kept(const Site& site, const CatalogObjectPtr& existing, const NewView& view) {
    if (view.build == Build::Deferred) return;
    const Caller caller{site.caller.activity, site.caller.trigger, view.options.vcluster};
    Refresh(site.workshop, caller, site.versions, {existing}).run(Refresh::Idle::Unrecorded, nullptr);
}

// Null if the view has other columns, or lays them out otherwise.
std::shared_ptr<CompiledView> compile_over(const Site& site, const NewView& view, Snapshot stored,
                                           TableDefinition& table) {
    const auto& before = stored.definition();
    table = new_table_for(view)(
        mapped(before.schema, [](const Column& column) { return Field{column.name, column.type}; }));
    if (table.partition_columns != before.partition_columns || table.primary_key != before.primary_key ||
        column_names(table.schema) != column_names(before.schema))
        return nullptr;
    stored.domains[kDefinitionDomain] = encode(view.definition);
    return compile_stored_view(site, view.name, stored);
}

// False if the streaming table is to be built anew, which is then known to be allowed.
bool keep_streamed_rows(const Site& site, const CatalogObjectPtr& existing, const NewView& view) {
    auto& names = site.workshop.catalog();
    const auto stored = names.table(*existing)->latest();
    const bool must_keep = view.rebuild == Rebuild::KeepRows;
    TableDefinition table;
    const bool may_keep =
        view.options.is_streaming && (must_keep || view.definition == definition_of(*stored, view.name));
    const auto compiled = may_keep ? compile_over(site, view, *stored, table) : nullptr;
    if (compiled) {
        redescribe(site, *existing, view, *compiled, table);
        take_options(names, *existing, view.options);
        refresh_kept(site, names.latest()->find_relation(view.name), view);
        return true;
    }
    if (must_keep)
        fail(duckdb::ExceptionType::BINDER, "KEEP ROWS needs the same kind, columns, key and partitions as {} has",
             view.name.text());
    if (view.rebuild != Rebuild::AllowLoss)
        refuse_loss(site, view.name, stored,
                    "add ALLOW LOSS before AS, or KEEP ROWS to change only what becomes of new rows");
    return false;
}

// False if the view has to be built anew.
bool keep_rows(const Site& site, const CatalogObjectPtr& existing, const CatalogState& catalog, const NewView& view,
               const CompiledView& compiled) {
    auto& names = site.workshop.catalog();
    try {
        if (!existing || !is_defined_alike(site, *names.table(*existing)->latest(), view, compiled, catalog))
            return false;
        refresh_kept(site, existing, view);
    } catch (const std::exception& error) {
        if (is_fault(error, Fault::Conflict)) throw;
        site.caller.activity.throw_if_cancelled();
        return false;
    }
    redescribe(site, *existing, view, compiled, compiled.table());
    take_options(names, *existing, view.options);
    return true;
}

// They hold moments that have passed.
void refuse_losing_partitions(Catalog& names, const CatalogObject& existing, const NewView& view) {
    if (!existing.options.is_parameterised || view.rebuild == Rebuild::AllowLoss) return;
    const auto stored = names.table(existing)->latest();
    if (stored->rows->live_rows() == 0 || definition_of(*stored, view.name).query != view.definition.query) return;
    fail(duckdb::ExceptionType::INVALID_INPUT,
         "{} has the same query, but other settings, clauses or sources, so it would lose its partitions; to go ahead, "
         "add ALLOW LOSS before AS",
         view.name.text());
}

void check_policy(const NewView& view, const CompiledView& compiled) {
    const auto policy = view.definition.policy;
    if (!compiled.obstacle() || (policy != Policy::Incremental && policy != Policy::Strict)) return;
    fail(duckdb::ExceptionType::BINDER,
         "{} cannot be refreshed incrementally: {} Change the query, or use REFRESH POLICY AUTO or FULL.",
         view.name.text(), compiled.obstacle()->sentence);
}

}  // namespace

bool create_view(Workshop& workshop, const Caller& caller, const NewView& view, IfExists if_exists) {
    const auto catalog = workshop.catalog().latest();
    if (!may_create(*catalog, ObjectKind::MaterializedView, view.name, if_exists)) return false;
    RefreshRecord record{.mode = kFull,
                         .reason = Reason{"CREATED", "The view was created."},
                         .started_ms = workshop.now_ms(),
                         .vcluster = view.options.vcluster};
    const Stopwatch stopwatch;
    Versions versions;
    const Site site{workshop, caller, versions, workshop.pool_for(*catalog, caller, view.options)};
    const auto existing = catalog->find_relation(view.name);
    const bool was_streaming = existing && existing->options.is_streaming;
    if (was_streaming && keep_streamed_rows(site, existing, view)) return true;
    const auto compiled = compile_view(site, view.name, view.definition, new_table_for(view));
    check_policy(view, *compiled);
    if (!was_streaming && !compiled->is_streaming() && keep_rows(site, existing, *catalog, view, *compiled))
        return true;
    if (existing) refuse_losing_partitions(workshop.catalog(), *existing, view);
    auto options = view.options;
    options.is_suspended = existing && existing->options.is_suspended;

    const auto sources = sources_now(*compiled, versions);
    const Clocks clocks{record.started_ms * 1000, record.started_ms * 1000};
    const Slots::Held slot(site.pool.refreshes, caller.activity);
    std::optional<Job> job(std::in_place, workshop, caller, *compiled, sources, nullptr, clocks);
    NewTable table(job->place().context, workshop.catalog(),
                   {.kind = ObjectKind::MaterializedView,
                    .name = view.name,
                    .dependencies = compiled->dependencies(),
                    .options = options},
                   compiled->table());
    // From before the view has a name, so that a server does not build the same indexes.
    const Workshop::Turn turn(workshop, table.object(), caller.activity);
    ViewWrite write(table.write());
    if (view.build == Build::Deferred) {
        job->set_unbuilt_position(write);
    } else if (compiled->is_streaming()) {
        job->append_batch(view.name, write, OldRows::Replace, record);
    } else {
        job->recompute(write, OldRows::Replace, record);
    }
    table.write().set_domain(kDefinitionDomain, encode(view.definition));
    caller.activity.throw_if_cancelled();
    const auto snapshot = table.publish("CREATE MATERIALIZED VIEW", if_exists);
    if (!snapshot || view.build == Build::Deferred) return snapshot != nullptr;

    auto& known = turn->instance({}) = {compiled, encode(view.definition)};
    for (const auto& source : compiled->sources()) {
        known.reflected[source.object->folder] = sources.at(source.id).after;
        record.source_versions[source.object->name.text()] = sources.at(source.id).after->version;
    }
    // The view exists by now. Whatever this leaves undone, the first refresh does.
    attempt([&] {
        if (!compiled->keeps_states() || workshop.cache().is_off()) return;
        job.emplace(workshop, caller, *compiled, sources, turn->table->latest(), clocks);
        warm_cache(job->place(), compiled->change_plan(job->place(), StrayPairs::CancelLate).roots(),
                   Warming::Everything);
    });
    job.reset();
    record.duration_ms = stopwatch.ms();
    record_refresh(*turn->table, record);
    return true;
}

}  // namespace upwell
