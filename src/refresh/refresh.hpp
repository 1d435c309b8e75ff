// The refresh of one view: pin the sources, choose a strategy, run it, commit. Private to this folder.
#pragma once

#include "refresh/job.hpp"

namespace upwell {

// The one version of each table that all the views of a statement see.
class Versions {
public:
    SnapshotPtr of(const TimelinePtr& table);
    void set(const TimelinePtr& table, SnapshotPtr snapshot) { pinned_[table] = std::move(snapshot); }
    void pin_in(duckdb::ClientContext& context) const;
    // Takes those that a query has just bound.
    void adopt_from(duckdb::ClientContext& context);

private:
    std::map<TimelinePtr, SnapshotPtr> pinned_;
};

// Binds the query against these versions.
std::shared_ptr<CompiledView> compile_view(Workshop& workshop, const Caller& caller, Versions& versions,
                                           const ObjectName& name, ViewDefinition definition,
                                           const CompiledView::Describe& describe);
// Of a view that exists. Columns that its sources have gained are hidden from the query, unless it needs them.
std::shared_ptr<CompiledView> compile_stored_view(Workshop& workshop, const Caller& caller, Versions& versions,
                                                  const ObjectName& name, const Snapshot& view);
// The same at both moments.
SourceRanges sources_now(const CompiledView& compiled, Versions& versions);

class Refresh {
public:
    Refresh(Workshop& workshop, const Caller& caller, Versions& versions, CatalogObjectPtr view, Extent extent);

    // Adds the outcome, or the failure, to the view's history. The profile may be null.
    RefreshRecord run(Profile* profile);

    // Reads the view and binds its query.
    void compile();
    // Together, what run() would do, short of running it.
    void decide();
    void weigh();
    // After decide(). The reason is set if it would recompute.
    const RefreshRecord& record() const { return record_; }
    CompiledView& compiled() const { return *known_.compiled; }
    const SourceRanges& sources() const { return sources_; }
    const SnapshotPtr& view() const { return snapshot_; }
    const ViewPosition& position() const { return position_; }
    StrayPairs stray_pairs() const { return stray_pairs_; }

private:
    void run_unrecorded(Profile* profile);
    void read_view();
    bool is_up_to_date();
    // Raises Fault::Conflict if the view has been refreshed past the pinned version.
    void check_not_overtaken(const Source& source) const;
    // Null unless the view reflects this table.
    const ViewPosition::Input* input_of(const Source& source) const;
    void refuse_retyped_columns() const;
    // These say why the changes cannot be used. The first finds the snapshot that the view reflects.
    std::optional<Reason> find_start(const Source& source, SourceRange& range);
    std::optional<Reason> find_changes();
    // Whether a file may be missing because another engine has removed it.
    bool is_cleaned_up(const std::exception& error) const;
    // Refuses under INCREMENTAL STRICT.
    void choose_recompute(Reason reason);
    Job new_job(int64_t before_micros);
    // False if it has chosen to recompute instead.
    bool weigh(Job& job, Profile* profile);
    void apply_changes(Profile* profile);
    // So that the next refresh, which may be tiny, does not pay for the files of a large change.
    void warm_new_files();
    void recompute();
    void recompute(OldRows old_rows);
    // Whether the view's position should move, although no row has changed since.
    bool lags_behind() const;
    // When no row has changed, but the view would keep its sources from being cleaned up.
    void catch_up();
    void commit(TableWrite& write);

    Workshop& workshop_;
    const Caller& caller_;
    Versions& versions_;
    CatalogObjectPtr object_;
    Extent extent_;
    Workshop::KnownView& known_;
    RefreshRecord record_;
    SnapshotPtr snapshot_;
    ViewPosition position_;
    SourceRanges sources_;
    int64_t now_micros_ = 0;
    StrayPairs stray_pairs_ = StrayPairs::CancelLate;
};

}  // namespace upwell
