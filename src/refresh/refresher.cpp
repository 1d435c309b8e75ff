#include "refresh/refresher.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "catalog/new_table.hpp"
#include "exec/indexes.hpp"
#include "exec/sound_try.hpp"
#include "plan/build.hpp"
#include "refresh/explain.hpp"
#include "table/history.hpp"

namespace upwell {
namespace {

// Each after those that it reads.
void add_upstream_views(const CatalogState& catalog, const CatalogObject& object, std::set<ObjectKey>& seen,
                        std::vector<CatalogObjectPtr>& views) {
    for (const auto& key : object.dependencies) {
        const auto dependency = catalog.find(key);
        if (!dependency || !seen.insert(key).second) continue;
        add_upstream_views(catalog, *dependency, seen, views);
        if (dependency->kind == ObjectKind::MaterializedView) views.push_back(dependency);
    }
}

std::vector<Refreshed> refresh_upstream(Workshop& workshop, const Caller& caller, Versions& versions,
                                        const CatalogObject& view) {
    std::set<ObjectKey> seen{view.key()};
    std::vector<CatalogObjectPtr> upstream;
    add_upstream_views(*workshop.catalog().latest(), view, seen, upstream);
    std::vector<Refreshed> refreshed;
    for (const auto& each : upstream) {
        auto record = Refresh(workshop, caller, versions, each, Extent::Changes).run(nullptr);
        if (record.mode != "NO_DATA") refreshed.push_back({each->name, std::move(record)});
    }
    return refreshed;
}

std::shared_ptr<CompiledView> compile_new(Workshop& workshop, const Caller& caller, Versions& versions,
                                          const NewView& view) {
    return compile_view(workshop, caller, versions, view.name, view.definition, new_table_for(view));
}

CheckResult compare_rows(Job& job, const NodePtr& expected, const RelationPtr& view, const Rows& provided) {
    const auto counts = count_differences(Functions(job.place().context), expected, scan(view, Moment::Old));
    const auto execution = job.execution({counts});
    execution->provide(SIZE_MAX, provided);
    const auto row = execution->materialize(counts)->GetRows();
    return {job.rows(*view, Moment::Old)->live_rows(), row.GetValue(0, 0).GetValue<uint64_t>(),
            row.GetValue(1, 0).GetValue<uint64_t>()};
}

}  // namespace

Refresher::Refresher(duckdb::DuckDB& database, Catalog& catalog, Cache& cache)
    : workshop_(std::make_unique<Workshop>(database, catalog, cache)) {
    register_plan_functions(*database.instance);
    register_sound_try(*database.instance);
}

Refresher::~Refresher() = default;

void Refresher::create(const Caller& caller, const NewView& view, IfExists if_exists) {
    auto& catalog = workshop_->catalog();
    if (!may_create(*catalog.latest(), ObjectKind::MaterializedView, view.name, if_exists)) return;
    RefreshRecord record{
        .mode = "FULL", .reason = Reason{"CREATED", "The view was created."}, .started_ms = workshop_->now_ms()};
    const Stopwatch stopwatch;
    Versions versions;
    const auto compiled = compile_new(*workshop_, caller, versions, view);
    const auto policy = view.definition.policy;
    if (compiled->obstacle() && (policy == Policy::Incremental || policy == Policy::Strict)) {
        fail(duckdb::ExceptionType::BINDER,
             "{} cannot be refreshed incrementally: {} Change the query, or use REFRESH POLICY AUTO or FULL.",
             view.name.text(), compiled->obstacle()->sentence);
    }

    const auto sources = sources_now(*compiled, versions);
    const Clocks clocks{record.started_ms * 1000, record.started_ms * 1000};
    const CatalogObject object{
        .kind = ObjectKind::MaterializedView, .name = view.name, .dependencies = compiled->dependencies()};
    std::optional<Job> job(std::in_place, *workshop_, caller, *compiled, sources, nullptr, clocks);
    NewTable table(job->place().context, catalog, object, compiled->table());
    job->recompute(table.write(), OldRows::Replace, record);
    table.write().set_domain(kDefinitionDomain, encode(view.definition));
    caller.activity.throw_if_cancelled();
    if (!table.publish("CREATE MATERIALIZED VIEW", if_exists)) return;

    auto& known = workshop_->known(table.object());
    known.compiled = compiled;
    for (const auto& source : compiled->sources()) {
        known.reflected[source.object->folder] = sources.at(source.id).after;
        record.source_versions[source.object->name.text()] = sources.at(source.id).after->version;
    }
    // The view exists by now. Whatever this leaves undone, the first refresh does.
    attempt([&] {
        if (!compiled->keeps_states() || workshop_->cache().is_off()) return;
        job.emplace(*workshop_, caller, *compiled, sources, known.table->latest(), clocks);
        warm_cache(job->place(), compiled->change_plan(job->place(), StrayPairs::CancelLate).roots(),
                   Warming::Everything);
    });
    record.duration_ms = stopwatch.ms();
    record_refresh(*known.table, record);
}

std::vector<Refreshed> Refresher::refresh(const Caller& caller, const CatalogObjectPtr& view, Extent extent) {
    Versions versions;
    auto refreshed = refresh_upstream(*workshop_, caller, versions, *view);
    refreshed.push_back({view->name, Refresh(*workshop_, caller, versions, view, extent).run(nullptr)});
    return refreshed;
}

CheckResult Refresher::check(const Caller& caller, const CatalogObjectPtr& view) {
    const auto [snapshot, lease] = hold_latest(*workshop_->catalog().table(*view));
    std::vector<LeasePtr> leases;
    const auto position = position_of(*snapshot, view->name);
    const auto catalog = workshop_->catalog().latest();
    Versions versions;
    for (const auto& input : position.inputs) {
        const auto object = input.find_in(*catalog);
        const auto table = object && input.version ? workshop_->catalog().timeline(*object) : nullptr;
        SnapshotPtr rows;
        if (table && leases.emplace_back(table->hold(*input.version))) {
            // An external table's columns can change with no new version.
            rows = table->latest();
            if (!input.is_level_with(*rows)) rows = table->at(*input.version);
        }
        if (!object || (input.version && (!rows || !input.has_read(*rows)))) {
            fail(duckdb::ExceptionType::INVALID_INPUT,
                 "cannot check {}: {} is no longer to be had as the view last read it; refresh the view first",
                 view->name.text(), input.key.name.text());
        }
        if (rows) versions.set(table, rows);
    }
    const auto compiled = compile_stored_view(*workshop_, caller, versions, view->name, *snapshot);
    if (compiled->obstacle())
        fail(duckdb::ExceptionType::INVALID_INPUT, "cannot check {}: {}", view->name.text(),
             compiled->obstacle()->sentence);

    const auto sources = sources_now(*compiled, versions);
    Job job(*workshop_, caller, *compiled, sources, snapshot, {position.now_micros, position.now_micros});
    const auto& plan = *compiled->plan();
    const auto fresh = no_rows_of(job.place().context, plan.plan->types());
    job.run_query(collect_in(job.place().context, fresh));
    const auto result = compare_rows(job, make_node(Work{SIZE_MAX}, {}, plan.plan->fields), plan.view.relation, fresh);
    if (result.missing_rows + result.extra_rows == 0) return result;
    // A plain run may settle ties in another way, and its sums of floats are not exact.
    const auto settled =
        compare_rows(job, plan_without_states(Functions(job.place().context), plan), plan.view.relation, fresh);
    return settled.missing_rows + settled.extra_rows == 0 ? settled : result;
}

std::string Refresher::explain_create(const Caller& caller, const NewView& view) {
    Versions versions;
    const auto compiled = compile_new(*workshop_, caller, versions, view);
    const auto sources = sources_now(*compiled, versions);
    const Job job(*workshop_, caller, *compiled, sources, nullptr, {});
    return explain_view(*compiled, job.place());
}

std::string Refresher::explain_refresh(const Caller& caller, const CatalogObjectPtr& view, Extent extent) {
    Versions versions;
    Refresh refresh(*workshop_, caller, versions, view, extent);
    refresh.decide();
    refresh.weigh();
    const Job job(*workshop_, caller, refresh.compiled(), refresh.sources(), refresh.view(), {});
    return explain_view(refresh.compiled(), job.place()) + explain_choice(refresh) +
           explain_change_plan(refresh, job.place(), nullptr);
}

std::string Refresher::analyze_refresh(const Caller& caller, const CatalogObjectPtr& view, Extent extent) {
    Versions versions;
    refresh_upstream(*workshop_, caller, versions, *view);
    Refresh refresh(*workshop_, caller, versions, view, extent);
    refresh.compile();
    Profile profile;
    refresh.run(&profile);
    const auto sources = refresh.sources().empty() ? sources_now(refresh.compiled(), versions) : refresh.sources();
    const Job job(*workshop_, caller, refresh.compiled(), sources, refresh.view(), {});
    return explain_view(refresh.compiled(), job.place()) + explain_choice(refresh) + explain_outcome(refresh.record()) +
           explain_change_plan(refresh, job.place(), &profile);
}

}  // namespace upwell
