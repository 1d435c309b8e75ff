#include "refresh/refresher.hpp"

#include "exec/sound_try.hpp"
#include "refresh/check.hpp"
#include "refresh/creation.hpp"
#include "refresh/explain.hpp"
#include "refresh/graph.hpp"

namespace upwell {
namespace {

std::vector<RefreshRequest> requests_for(const std::vector<CatalogObjectPtr>& views) {
    return mapped(views, [](const CatalogObjectPtr& view) { return RefreshRequest{view}; });
}

}  // namespace

Refresher::Refresher(Pools& pools, Catalog& catalog) : workshop_(std::make_unique<Workshop>(pools, catalog)) {}

Refresher::~Refresher() = default;

void Refresher::register_functions(duckdb::DatabaseInstance& database) {
    register_plan_functions(database);
    register_sound_try(database);
}

bool Refresher::create(const Caller& caller, const NewView& view, IfExists if_exists) {
    return create_view(*workshop_, caller, view, if_exists);
}

void Refresher::set_policy(const CatalogObject& view, Policy policy) {
    const auto table = workshop_->catalog().table(view);
    const auto snapshot = table->latest();
    auto definition = definition_of(*snapshot, view.name);
    definition.policy = policy;
    const auto connection = table->host().connect();
    TableWrite write(*connection.context, table, snapshot);
    write.set_domain(kDefinitionDomain, encode(definition));
    write.commit({"SET REFRESH POLICY", {{"policy", std::string(policy_name(policy))}}});
}

bool Refresher::drop_partition(const Caller& caller, const CatalogObject& view, const Partition& partition) {
    const Workshop::Turn turn(*workshop_, view, caller.activity);
    const auto snapshot = turn->table->latest();
    const auto instances = Instance::all_of(*snapshot, view.name);
    const auto instance = std::ranges::find(instances, partition.text(snapshot->definition()), &Instance::text);
    if (instance == instances.end()) return false;
    const auto connection = turn->table->host().connect();
    ViewWrite write(*connection.context, turn->table, snapshot, *instance);
    write.drop(*instance->seen_in(snapshot));
    write.commit({"DROP PARTITION", {{"partition", instance->text()}}});
    return true;
}

std::vector<Refreshed> Refresher::refresh(const Caller& caller, const RefreshRequest& request) {
    Versions versions;
    auto results = refresh_graph(*workshop_, caller, versions, *workshop_->catalog().latest(), {request});
    throw_if_failed(results);
    std::erase_if(results,
                  [&](const Refreshed& each) { return each.view != request.view && each.record.mode == kNoData; });
    return results;
}

void Refresher::refresh_all(const Caller& caller, const CatalogState& catalog,
                            const std::vector<CatalogObjectPtr>& views, const OnRefreshed& report) {
    Versions versions;
    auto requests = requests_for(views);
    for (auto& request : requests)
        request.waits_for_commit = request.view->options.schedule.kind == Schedule::Kind::OnCommit;
    refresh_graph(*workshop_, caller, versions, catalog, requests, report);
}

CheckResult Refresher::check(const Caller& caller, const CatalogObjectPtr& view) {
    return check_view(*workshop_, caller, *view);
}

std::string Refresher::explain_create(const Caller& caller, const NewView& view) {
    Versions versions;
    auto& pool = workshop_->pool_for(*workshop_->catalog().latest(), caller, view.options);
    const auto compiled =
        compile_view({*workshop_, caller, versions, pool}, view.name, view.definition, new_table_for(view));
    const auto sources = sources_now(*compiled, versions);
    const Job job(*workshop_, caller, *compiled, sources, nullptr, {});
    return explain_view(*compiled, job.place());
}

std::string Refresher::explain_refresh(const Caller& caller, const RefreshRequest& request) {
    Versions versions;
    Refresh refresh(*workshop_, caller, versions, request);
    refresh.decide();
    refresh.weigh();
    const Job job(*workshop_, caller, refresh.compiled(), refresh.sources(), refresh.view(), {});
    return explain_view(refresh.compiled(), job.place()) + explain_choice(refresh) +
           explain_change_plan(refresh, job.place(), nullptr);
}

std::string Refresher::analyze_refresh(const Caller& caller, const RefreshRequest& request) {
    Versions versions;
    const auto catalog = workshop_->catalog().latest();
    throw_if_failed(
        refresh_graph(*workshop_, caller, versions, *catalog, requests_for(upstream_views(*catalog, *request.view))));
    Refresh refresh(*workshop_, caller, versions, request);
    refresh.compile();
    Profile profile;
    refresh.run(Refresh::Idle::Recorded, &profile);
    const auto sources = refresh.sources().empty() ? sources_now(refresh.compiled(), versions) : refresh.sources();
    const Job job(*workshop_, caller, refresh.compiled(), sources, refresh.view(), {});
    return explain_view(refresh.compiled(), job.place()) + explain_choice(refresh) + explain_outcome(refresh.record()) +
           explain_change_plan(refresh, job.place(), &profile);
}

}  // namespace upwell
