#include "refresh/graph.hpp"

#include <deque>
#include <thread>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "refresh/refresh.hpp"

namespace upwell {
namespace {

// Through plain views and macros. One with parameters is read as it stands.
void add_nearest_views(const CatalogState& catalog, const CatalogObject& object, std::set<ObjectKey>& seen,
                       std::vector<CatalogObjectPtr>& views) {
    for (const auto& key : object.dependencies) {
        const auto dependency = catalog.find(key);
        if (!dependency || !seen.insert(key).second) continue;
        if (dependency->kind != ObjectKind::MaterializedView) add_nearest_views(catalog, *dependency, seen, views);
        if (dependency->kind == ObjectKind::MaterializedView && !dependency->options.is_parameterised)
            views.push_back(dependency);
    }
}

std::vector<CatalogObjectPtr> nearest_views(const CatalogState& catalog, const CatalogObject& view) {
    std::set<ObjectKey> seen{view.key()};
    std::vector<CatalogObjectPtr> views;
    add_nearest_views(catalog, view, seen, views);
    return views;
}

void add_upstream_views(const CatalogState& catalog, const CatalogObject& view, std::set<ObjectKey>& seen,
                        std::vector<CatalogObjectPtr>& views) {
    for (const auto& each : nearest_views(catalog, view)) {
        if (!seen.insert(each->key()).second) continue;
        add_upstream_views(catalog, *each, seen, views);
        views.push_back(each);
    }
}

bool is_conflict(const std::exception_ptr& failure) {
    try {
        std::rethrow_exception(failure);
    } catch (const std::exception& error) {
        return is_fault(error, Fault::Conflict);
    }
}

class GraphRun {
public:
    GraphRun(Workshop& workshop, const Caller& caller, Versions& versions, const OnRefreshed& report)
        : workshop_(workshop), caller_(caller), versions_(versions), report_(report) {}

    std::vector<Refreshed> run(const CatalogState& catalog, const std::vector<RefreshRequest>& requests) {
        for (const auto& request : requests) {
            auto& step = steps_[add(catalog, request.view)];
            step.request = request;
            step.is_requested = true;
        }
        const bool waits_for_commit = std::ranges::all_of(requests, &RefreshRequest::waits_for_commit);
        for (auto& step : steps_) step.request.waits_for_commit = waits_for_commit;
        std::unique_lock lock(mutex_);
        work(lock);
        ended_.wait(lock, [&] { return working_ == 0; });
        lock.unlock();
        helpers_.clear();
        return mapped(steps_, [](const Step& step) { return step.result; });
    }

private:
    static constexpr size_t kMostThreads = 32;

    struct Step {
        RefreshRequest request;
        bool is_requested = false;
        size_t unfinished_inputs = 0;
        std::vector<size_t> dependents;
        // The view whose failure stops this one.
        CatalogObjectPtr failed;
        Refreshed result;
    };

    size_t add(const CatalogState& catalog, const CatalogObjectPtr& view) {
        if (const auto known = places_.find(view->key()); known != places_.end()) return known->second;
        const auto inputs =
            mapped(nearest_views(catalog, *view), [&](const auto& input) { return add(catalog, input); });
        const auto place = places_[view->key()] = steps_.size();
        steps_.push_back({.request = {view}, .unfinished_inputs = inputs.size(), .result = {view}});
        for (const auto input : inputs) steps_[input].dependents.push_back(place);
        if (inputs.empty()) ready_.push_back(place);
        return place;
    }

    // A chain stays on the caller's thread.
    void work(std::unique_lock<std::mutex>& lock) {
        while (!ready_.empty()) {
            auto& step = steps_[ready_.front()];
            ready_.pop_front();
            if (!ready_.empty() && working_ < kMostThreads) attempt([&] { start_helper(); });
            lock.unlock();
            perform(step);
            if (report_) report_(step.result);
            lock.lock();
            for (const auto place : step.dependents) {
                auto& next = steps_[place];
                next.result.moves_alone |= step.result.moves_alone;
                if (step.result.error && (!next.failed || is_conflict(next.result.error))) {
                    next.failed = step.failed ? step.failed : step.request.view;
                    next.result.error = step.result.error;
                }
                if (--next.unfinished_inputs == 0) ready_.push_back(place);
            }
        }
        if (--working_ == 0) ended_.notify_all();
    }

    void start_helper() {
        helpers_.emplace_back([this] {
            std::unique_lock lock(mutex_);
            work(lock);
        });
        ++working_;
    }

    void perform(Step& step) noexcept {
        auto& result = step.result;
        try {
            if (step.failed && is_conflict(result.error)) return;
            Refresh refresh(workshop_, caller_, versions_, step.request);
            if (step.failed) return refresh.skip_for(step.failed->name);
            result.record =
                refresh.run(step.is_requested ? Refresh::Idle::Recorded : Refresh::Idle::Unrecorded, nullptr);
            result.moves_alone |= refresh.position().moves_alone;
        } catch (...) {
            result.error = std::current_exception();
        }
    }

    Workshop& workshop_;
    const Caller& caller_;
    Versions& versions_;
    const OnRefreshed& report_;
    // Each after those that it reads.
    std::vector<Step> steps_;
    std::map<ObjectKey, size_t> places_;

    std::mutex mutex_;
    std::condition_variable ended_;
    std::deque<size_t> ready_;
    size_t working_ = 1;
    std::vector<std::jthread> helpers_;
};

}  // namespace

std::vector<CatalogObjectPtr> upstream_views(const CatalogState& catalog, const CatalogObject& view) {
    std::set<ObjectKey> seen{view.key()};
    std::vector<CatalogObjectPtr> views;
    add_upstream_views(catalog, view, seen, views);
    return views;
}

std::vector<Refreshed> refresh_graph(Workshop& workshop, const Caller& caller, Versions& versions,
                                     const CatalogState& catalog, const std::vector<RefreshRequest>& requests,
                                     const OnRefreshed& report) {
    return GraphRun(workshop, caller, versions, report).run(catalog, requests);
}

void throw_if_failed(const std::vector<Refreshed>& results) {
    std::exception_ptr first;
    for (const auto& result : results) {
        if (result.error && (!first || is_conflict(first))) first = result.error;
    }
    if (first) std::rethrow_exception(first);
}

}  // namespace upwell
