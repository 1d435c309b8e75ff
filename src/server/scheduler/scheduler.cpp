#include "server/scheduler/scheduler.hpp"

#include <duckdb/main/connection.hpp>
#include <list>
#include <thread>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "catalog/servers.hpp"
#include "refresh/refresher.hpp"
#include "server/log.hpp"
#include "server/scheduler/commit_watch.hpp"
#include "server/scheduler/timetable.hpp"

namespace upwell::server {
namespace {

// How often a table is looked at if nothing tells of its commits, and if something should.
constexpr int64_t kPollMs = 1000;
constexpr int64_t kSafetyPollMs = 10'000;

std::string text_of(const std::exception_ptr& failure, bool& is_conflict) {
    try {
        std::rethrow_exception(failure);
    } catch (const std::exception& error) {
        is_conflict = is_fault(error, Fault::Conflict);
        return message_of(error);
    }
}

}  // namespace

class Scheduler::Loop {
public:
    explicit Loop(std::shared_ptr<SharedLake> lake)
        : lake_(std::move(lake)),
          engine_(lake_->engine()),
          presence_(engine_->catalog()),
          watch_(engine_->catalog()),
          thread_([this](const std::stop_token& stop) { work(stop); }) {}

    ~Loop() {
        thread_.request_stop();
        watch_.wake();
        thread_.join();
        // DuckDB forgets an interrupt when its next query starts.
        while (std::erase_if(runs_, [](const Run& run) { return run.has_ended.load(); }), !runs_.empty()) {
            activity_.cancel();
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }

    std::atomic<bool> is_active = false;
    mutable std::mutex mutex;
    std::map<std::string, RefreshTotals> totals;
    std::string trouble;

private:
    struct Run {
        std::string vcluster;
        std::atomic<bool> has_ended = false;
        std::jthread thread;
    };
    // The version, mark and header of a table when it was last looked at.
    struct Seen {
        std::optional<std::tuple<int64_t, std::optional<Mark>, uint64_t>> moment;
        int64_t next_look_ms = 0;
    };

    int64_t now_ms() const { return engine_->catalog().host().clock->now_ms(); }

    void work(const std::stop_token& stop) {
        std::set<std::string> changed;
        while (!stop.stop_requested()) {
            int64_t pause_ms = kPollMs;
            std::string problem;
            try {
                step(changed);
                pause_ms = std::min({is_active ? timetable_.next_ms() : INT64_MAX, next_poll_ms_}) - now_ms();
            } catch (const std::exception& error) {
                problem = message_of(error);
            }
            if (const std::scoped_lock lock(mutex); std::exchange(trouble, problem) != problem && !problem.empty())
                log(problem);
            changed = watch_.wait(std::min(pause_ms, kPollMs));
        }
    }

    void step(const std::set<std::string>& changed) {
        engine_ = lake_->engine();
        const auto now = now_ms();
        collect_results(now);
        // The clock may have been set back.
        const bool polls = now >= next_poll_ms_ || now < next_poll_ms_ - kPollMs;
        if (polls) next_poll_ms_ = now + kPollMs;
        if (polls && std::abs(now - renewed_ms_) >= Presence::kPeriodMs) renew(now);
        if (!is_active) return;
        if (polls || changed.contains(CommitWatch::kCatalog)) read_catalog(now);
        for (const auto& folder : changed) look_at(folder, now);
        for (const auto& [folder, seen] : seen_) {
            if (!polls) break;
            if (seen.next_look_ms <= now) look_at(folder, now);
        }
        start_due(now);
    }

    void renew(int64_t now) {
        const bool leads = presence_.renew();
        if (is_active.exchange(leads) != leads || renewed_ms_ == 0)
            log(leads ? "This server runs the schedules"
                      : "An older server runs the schedules, and this one stands by");
        renewed_ms_ = now;
    }

    void read_catalog(int64_t now) {
        auto catalog = engine_->catalog().latest();
        if (catalog == catalog_) return;
        catalog_ = std::move(catalog);
        timetable_.set_catalog(catalog_, now);
        std::erase_if(seen_, [&](const auto& entry) {
            if (!timetable_.sources().contains(entry.first)) watch_.remove(entry.first);
            return !timetable_.sources().contains(entry.first);
        });
        for (const auto& [folder, source] : timetable_.sources()) {
            if (seen_.try_emplace(folder).second || seen_.at(folder).next_look_ms == INT64_MAX) look_at(folder, now);
        }
    }

    void look_at(const std::string& folder, int64_t now) {
        const auto seen = seen_.find(folder);
        if (seen == seen_.end()) return;
        const auto& [object, is_urgent] = timetable_.sources().at(folder);
        const bool is_watched = watch_.add(*object);
        // Asking an object store every second would cost money.
        if (!is_watched && !is_urgent) {
            seen->second.next_look_ms = INT64_MAX;
            return timetable_.note_unwatched(folder);
        }
        Seen current{.next_look_ms = now + (is_watched ? kSafetyPollMs : kPollMs / 2)};
        // If it cannot be read, a refresh will say so.
        attempt([&] {
            const auto snapshot = engine_->catalog().timeline(*object)->latest();
            current.moment = {snapshot->version, snapshot->mark, snapshot->header->revision};
        });
        if (std::exchange(seen->second, current).moment != current.moment) timetable_.note_commit(folder, now);
    }

    void start_due(int64_t now) {
        std::vector<std::string> starting;
        const auto runs = timetable_.start_due(now, [&](const std::string& vcluster) {
            const size_t running =
                std::ranges::count(runs_, vcluster, &Run::vcluster) + std::ranges::count(starting, vcluster);
            if (running >= catalog_->vcluster(vcluster).most_refreshes()) return false;
            starting.push_back(vcluster);
            return true;
        });
        for (size_t at = 0; at < runs.size(); ++at) {
            auto& run = runs_.emplace_back(starting[at]);
            run.thread = std::jthread([this, &run, engine = engine_, catalog = catalog_, views = runs[at]] {
                perform(*engine, catalog, views);
                run.has_ended = true;
                watch_.wake();
            });
        }
    }

    void perform(Engine& engine, const CatalogStatePtr& catalog, const std::vector<CatalogObjectPtr>& views) noexcept {
        engine.refresher().refresh_all({activity_, Trigger::Schedule}, *catalog, views,
                                       [this](const Refreshed& result) {
                                           const std::scoped_lock lock(mutex);
                                           results_.push_back(result);
                                           watch_.wake();
                                       });
        attempt([&] {
            const duckdb::Connection connection(engine.database());
            const Activity::Attachment attachment(activity_, *connection.context);
            engine.janitor().clean_if_due(*connection.context);
        });
    }

    void collect_results(int64_t now) {
        using Ending = Timetable::Ending;
        if (std::erase_if(runs_, [](const Run& run) { return run.has_ended.load(); }) > 0) timetable_.look_again();
        const std::scoped_lock lock(mutex);
        for (const auto& [view, record, error, moves_alone] : std::exchange(results_, {})) {
            bool is_conflict = false;
            const auto failure = error ? text_of(error, is_conflict) : "";
            const auto ending = is_conflict   ? Ending::Overtaken
                                : error       ? Ending::Failed
                                : moves_alone ? Ending::MovesAlone
                                              : Ending::Settled;
            timetable_.note_end(*view, ending, record.duration_ms, now);
            if (ending == Ending::Failed) log(fmt::format("{} was not refreshed. {}", view->name.text(), failure));
            if (is_conflict || record.mode == kNoData) continue;
            auto& total = totals[view->name.text()];
            ++total.runs[error ? "FAILED" : record.mode];
            total.seconds += record.duration_ms / 1000;
            total.rows_read += record.rows_read;
        }
    }

    int64_t last_refresh_ms(const CatalogObject& view) {
        int64_t time_ms = 0;
        attempt([&] { time_ms = last_refresh(*engine_->catalog().table(view)).value_or(RefreshRecord()).started_ms; });
        return time_ms;
    }

    std::shared_ptr<SharedLake> lake_;
    std::shared_ptr<Engine> engine_;
    Presence presence_;
    CommitWatch watch_;
    Timetable timetable_{[this](const CatalogObject& view) { return last_refresh_ms(view); }};
    CatalogStatePtr catalog_;
    std::map<std::string, Seen> seen_;
    int64_t next_poll_ms_ = 0;
    int64_t renewed_ms_ = 0;
    Activity activity_;
    // Guarded by the mutex.
    std::vector<Refreshed> results_;
    std::list<Run> runs_;
    std::jthread thread_;
};

Scheduler::Scheduler(std::shared_ptr<SharedLake> lake) : loop_(std::make_unique<Loop>(std::move(lake))) {}

Scheduler::~Scheduler() = default;

bool Scheduler::is_active() const { return loop_->is_active; }

std::map<std::string, RefreshTotals> Scheduler::totals() const {
    const std::scoped_lock lock(loop_->mutex);
    return loop_->totals;
}

std::string Scheduler::trouble() const {
    const std::scoped_lock lock(loop_->mutex);
    return loop_->trouble;
}

}  // namespace upwell::server
