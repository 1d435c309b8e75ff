#include "server/scheduler/timetable.hpp"

#include "refresh/refresher.hpp"

namespace upwell::server {
namespace {

using Kind = Schedule::Kind;

// A tick is skipped when nothing seems to have changed only if the next is nearer than this.
constexpr int64_t kShortPeriodMs = 60'000;
constexpr int64_t kFirstRetryMs = 1000;
constexpr int64_t kLongestRetryMs = 300'000;
// Ticks that are this close share one pass over the views.
constexpr int64_t kTickGrainMs = 50;

void add_inputs(const CatalogState& catalog, const CatalogObject& object, std::vector<CatalogObjectPtr>& inputs) {
    for (const auto& key : object.dependencies) {
        const auto input = catalog.find(key);
        if (!input || std::ranges::count(inputs, input) > 0) continue;
        inputs.push_back(input);
        if (!input->options.is_parameterised) add_inputs(catalog, *input, inputs);
    }
}

}  // namespace

void Timetable::set_catalog(const CatalogStatePtr& catalog, int64_t now_ms) {
    auto earlier = std::exchange(views_, {});
    sources_.clear();
    readers_.clear();
    for (const auto& [key, object] : catalog->objects) {
        if (object->kind != ObjectKind::MaterializedView) continue;
        const auto& schedule = object->options.schedule;
        auto& view = views_[object->folder] = std::move(earlier[object->folder]);
        std::vector<CatalogObjectPtr> inputs;
        add_inputs(*catalog, *object, inputs);
        if (schedule.is_timed() && (!view.object || view.object->options.schedule != schedule))
            view.tick_ms = schedule.next_after(last_refresh_(*object));
        if (view.object != object || view.inputs != inputs) {
            view.stale_ms = view.object ? now_ms : 0;
            view.is_triggered = true;
            view.retry_ms = view.failures = 0;
        }
        view.object = object;
        view.inputs = std::move(inputs);
        view.chain = {object->folder};
        for (const auto& upstream : upstream_views(*catalog, *object)) view.chain.push_back(upstream->folder);
        if (schedule.kind == Kind::Manual || object->options.is_suspended) continue;
        for (const auto& input : view.inputs) {
            if (!input->is_stored()) continue;
            auto& source = sources_[input->folder];
            source = {input, source.is_urgent || !schedule.is_timed()};
            readers_.emplace(input->folder, &view);
        }
    }
    next_ms_ = 0;
}

void Timetable::note_commit(const std::string& folder, int64_t now_ms) {
    for (auto [reader, end] = readers_.equal_range(folder); reader != end; ++reader) {
        auto& view = *reader->second;
        view.stale_ms = view.stale_ms.value_or(now_ms);
        view.is_triggered |= std::ranges::count(view.object->dependencies, sources_.at(folder).object->key()) > 0;
        next_ms_ = 0;
    }
}

void Timetable::note_unwatched(const std::string& folder) {
    for (auto [reader, end] = readers_.equal_range(folder); reader != end; ++reader) reader->second->is_blind = true;
}

void Timetable::advance_tick(View& view, int64_t now_ms) {
    const auto& schedule = view.object->options.schedule;
    // From the tick itself, so that an interval does not drift. Ticks that were missed are not made up.
    view.tick_ms = schedule.next_after(view.tick_ms);
    if (view.tick_ms <= now_ms) view.tick_ms = schedule.next_after(now_ms);
}

int64_t Timetable::due_ms(View& view, int64_t now_ms) {
    const auto& schedule = view.object->options.schedule;
    switch (schedule.kind) {
        case Kind::Manual: return INT64_MAX;
        case Kind::OnCommit: return view.is_triggered ? view.started_ms + schedule.period_ms : INT64_MAX;
        // Half of the lag is in reserve.
        case Kind::TargetLag:
            return view.stale_ms ? *view.stale_ms + schedule.period_ms / 2 - static_cast<int64_t>(view.duration_ms)
                                 : INT64_MAX;
        default: break;
    }
    if (view.tick_ms > now_ms) return view.tick_ms;
    const auto period_ms = schedule.kind == Kind::Cron ? schedule.next_after(now_ms) - now_ms : schedule.period_ms;
    if (period_ms < kShortPeriodMs && !view.stale_ms && !view.is_blind) advance_tick(view, now_ms);
    // A refresh by hand starts a plain interval anew.
    if (period_ms >= kShortPeriodMs && schedule.kind == Kind::Interval && !schedule.start_ms && view.failures == 0)
        view.tick_ms = std::max(view.tick_ms, schedule.next_after(last_refresh_(*view.object)));
    return view.tick_ms;
}

std::vector<std::vector<CatalogObjectPtr>> Timetable::start_due(
    int64_t now_ms, const std::function<bool(const std::string&)>& may_start) {
    if (now_ms < next_ms_) return {};
    next_ms_ = INT64_MAX;
    std::vector<View*> due;
    for (auto& [folder, view] : views_) {
        auto at_ms = due_ms(view, now_ms);
        for (size_t link = 0; at_ms <= now_ms && link < view.chain.size(); ++link) {
            const auto& needed = views_.at(view.chain[link]);
            const bool must_wait = needed.object->options.is_suspended || busy_.contains(view.chain[link]);
            at_ms = must_wait ? INT64_MAX : std::max(at_ms, needed.retry_ms);
        }
        if (at_ms <= now_ms) due.push_back(&view);
        if (at_ms > now_ms) next_ms_ = std::min(next_ms_, std::max(at_ms, now_ms + kTickGrainMs));
    }
    // Those that have waited longest come first.
    std::ranges::stable_sort(due, {}, &View::started_ms);

    std::vector<std::vector<CatalogObjectPtr>> runs;
    while (!due.empty()) {
        std::set<std::string> folders(due.front()->chain.begin(), due.front()->chain.end());
        if (!may_start(due.front()->object->options.vcluster)) {
            due.erase(due.begin());
            continue;
        }
        auto& run = runs.emplace_back();
        const auto join = [&](View* view) {
            if (std::ranges::none_of(view->chain, [&](const std::string& link) { return folders.contains(link); }))
                return false;
            folders.insert(view->chain.begin(), view->chain.end());
            run.push_back(view->object);
            view->was_due = true;
            if (view->object->options.schedule.is_timed()) advance_tick(*view, now_ms);
            return true;
        };
        while (std::erase_if(due, join) > 0) {
        }
        // The run pins its sources after this, so a commit that it misses is noted later.
        for (const auto& folder : folders) {
            auto& view = views_.at(folder);
            view.stale_ms.reset();
            view.is_triggered = false;
            view.started_ms = now_ms;
            busy_.insert(folder);
        }
    }
    return runs;
}

void Timetable::note_end(const CatalogObject& object, Ending ending, double duration_ms, int64_t now_ms) {
    busy_.erase(object.folder);
    next_ms_ = 0;
    const auto found = views_.find(object.folder);
    if (found == views_.end()) return;
    auto& view = found->second;
    view.duration_ms = duration_ms;
    if (ending != Ending::Settled) view.stale_ms = view.started_ms;
    if (ending == Ending::Failed || ending == Ending::Overtaken) {
        view.is_triggered = true;
        if (view.was_due) view.tick_ms = std::min(view.tick_ms, view.started_ms);
    }
    view.was_due = false;
    if (ending == Ending::Overtaken) return;
    view.failures = ending == Ending::Failed ? std::min(view.failures + 1, 20) : 0;
    view.retry_ms = view.failures == 0 ? 0 : now_ms + std::min(kFirstRetryMs << (view.failures - 1), kLongestRetryMs);
}

}  // namespace upwell::server
