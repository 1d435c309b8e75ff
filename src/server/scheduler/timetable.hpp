// Which views are due, from their schedules and from what has changed. It does no I/O, and is for one thread.
#pragma once

#include <map>
#include <set>

#include "catalog/catalog.hpp"

namespace upwell::server {

class Timetable {
public:
    // A table or a view that a scheduled view reads, directly or not.
    struct Source {
        CatalogObjectPtr object;
        // Whether a commit to it starts a refresh, or else only lets the next tick run.
        bool is_urgent = false;
    };
    enum class Ending : uint8_t { Settled, MovesAlone, Failed, Overtaken };
    // When a view was last refreshed, by anyone. Zero for never.
    using LastRefresh = std::function<int64_t(const CatalogObject&)>;

    explicit Timetable(LastRefresh last_refresh) : last_refresh_(std::move(last_refresh)) {}

    // A view that is new, or that reads something new, is taken to be stale.
    void set_catalog(const CatalogStatePtr& catalog, int64_t now_ms);
    // By folder.
    const std::map<std::string, Source>& sources() const { return sources_; }
    void note_commit(const std::string& folder, int64_t now_ms);
    // Nothing will tell of commits to it, so the ticks of its readers are not skipped.
    void note_unwatched(const std::string& folder);

    // Each list is one run, and shares no view with another or with those that run already. `may_start` is asked with
    // a run's vcluster. The views and all that they read are busy until note_end().
    std::vector<std::vector<CatalogObjectPtr>> start_due(int64_t now_ms,
                                                         const std::function<bool(const std::string&)>& may_start);
    void note_end(const CatalogObject& view, Ending ending, double duration_ms, int64_t now_ms);
    // A run that was refused may now start.
    void look_again() { next_ms_ = 0; }
    // When start_due() could next have something new, if nothing is noted before.
    int64_t next_ms() const { return next_ms_; }

private:
    struct View {
        CatalogObjectPtr object;
        // All that it reads, directly or not.
        std::vector<CatalogObjectPtr> inputs;
        // Itself, and the views whose refreshes come before its own.
        std::vector<std::string> chain;
        // When it was first seen to be behind.
        std::optional<int64_t> stale_ms;
        // Something that it names has committed since it last ran.
        bool is_triggered = false;
        bool is_blind = false;
        // It runs by its own schedule, and not only before another view.
        bool was_due = false;
        int64_t tick_ms = INT64_MAX;
        int64_t started_ms = 0;
        double duration_ms = 0;
        int failures = 0;
        int64_t retry_ms = 0;
    };

    // INT64_MAX for not yet.
    int64_t due_ms(View& view, int64_t now_ms);
    void advance_tick(View& view, int64_t now_ms);

    LastRefresh last_refresh_;
    // All of these are by folder.
    std::map<std::string, View> views_;
    std::map<std::string, Source> sources_;
    std::multimap<std::string, View*> readers_;
    std::set<std::string> busy_;
    int64_t next_ms_ = 0;
};

}  // namespace upwell::server
