// What refreshes keep from one to the next. Private to this folder.
#pragma once

#include "refresh/compiled_view.hpp"

namespace upwell {

// Thread-safe.
class Workshop {
public:
    Workshop(Pools& pools, Catalog& catalog) : pools_(pools), catalog_(catalog) {}

    struct KnownInstance {
        std::shared_ptr<CompiledView> compiled;
        // As it was stored when it was compiled.
        std::string definition;
        // The sources as it last reflected them, by folder. They spare a walk through the log.
        std::map<std::string, SnapshotPtr> reflected;
    };
    struct KnownView {
        TablePtr table;
        // Guards the rest, and is held throughout a refresh.
        std::timed_mutex turn;
        int64_t history_shortened_hour = 0;

        KnownInstance& instance(const std::string& id);

    private:
        std::map<std::string, KnownInstance> instances_;
    };
    // The one thread that works on a view.
    class Turn {
    public:
        // Waits for it, or until the activity is cancelled.
        Turn(Workshop& workshop, const CatalogObject& view, const Activity& activity);
        KnownView* operator->() const { return view_.get(); }

    private:
        std::shared_ptr<KnownView> view_;
        std::unique_lock<std::timed_mutex> lock_;
    };

    Catalog& catalog() { return catalog_; }
    Cache& cache() { return catalog_.cache(); }
    Pool& pool_for(const CatalogState& catalog, const Caller& caller, const ViewOptions& view) {
        return pools_.of(catalog.vcluster_for_refreshes(caller.vcluster.value_or(view.vcluster)));
    }
    int64_t now_ms() const { return catalog_.host().clock->now_ms(); }

private:
    std::shared_ptr<KnownView> known(const CatalogObject& view);

    Pools& pools_;
    Catalog& catalog_;
    std::mutex mutex_;
    // By folder.
    std::map<std::string, std::shared_ptr<KnownView>> views_;
};

}  // namespace upwell
