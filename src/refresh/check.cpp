#include "refresh/check.hpp"

#include "base/error.hpp"
#include "plan/build.hpp"
#include "refresh/compile.hpp"
#include "table/history.hpp"

namespace upwell {
namespace {

CheckResult compare_rows(Job& job, const NodePtr& expected, const RelationPtr& view, const Rows& provided) {
    const auto counts = count_differences(Functions(job.place().context), expected, scan(view, Moment::Old));
    const auto execution = job.execution({counts});
    execution->provide(SIZE_MAX, provided);
    const auto row = execution->materialize(counts)->GetRows();
    return {job.rows(*view, Moment::Old)->live_rows(), row.GetValue(0, 0).GetValue<uint64_t>(),
            row.GetValue(1, 0).GetValue<uint64_t>()};
}

CheckResult check_instance(Workshop& workshop, const Caller& caller, const CatalogObject& view,
                           const SnapshotPtr& snapshot) {
    std::vector<LeasePtr> leases;
    const auto position = position_of(*snapshot, view.name);
    if (!position.is_built)
        fail(duckdb::ExceptionType::INVALID_INPUT, "cannot check {}: it has not been built yet", view.name.text());
    const auto catalog = workshop.catalog().latest();
    Versions versions;
    for (const auto& input : position.inputs) {
        const auto object = input.find_in(*catalog);
        const auto table = object && input.version ? workshop.catalog().timeline(*object) : nullptr;
        SnapshotPtr rows;
        if (table && leases.emplace_back(table->hold(*input.version))) {
            // An external table's columns can change with no new version.
            rows = table->latest();
            if (!input.is_level_with(*rows)) rows = table->at(*input.version);
        }
        if (!object || (input.version && (!rows || !input.has_read(*rows)))) {
            fail(duckdb::ExceptionType::INVALID_INPUT,
                 "cannot check {}: {} is no longer to be had as the view last read it; refresh the view first",
                 view.name.text(), input.key.name.text());
        }
        if (rows) versions.set(table, rows);
    }
    const auto compiled = compile_stored_view(
        {workshop, caller, versions, workshop.pool_for(*catalog, caller, view.options)}, view.name, *snapshot);
    if (compiled->obstacle())
        fail(duckdb::ExceptionType::INVALID_INPUT, "cannot check {}: {}", view.name.text(),
             compiled->obstacle()->sentence);

    const auto sources = sources_now(*compiled, versions);
    Job job(workshop, caller, *compiled, sources, snapshot, {position.now_micros, position.now_micros});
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

}  // namespace

CheckResult check_view(Workshop& workshop, const Caller& caller, const CatalogObject& view) {
    const auto [snapshot, lease] = hold_latest(*workshop.catalog().table(view));
    CheckResult total;
    for (const auto& instance : Instance::all_of(*snapshot, view.name)) {
        const auto [rows, missing_rows, extra_rows] =
            check_instance(workshop, caller, view, instance.seen_in(snapshot));
        total = {total.rows + rows, total.missing_rows + missing_rows, total.extra_rows + extra_rows};
    }
    return total;
}

}  // namespace upwell
