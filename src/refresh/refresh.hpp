// The refresh of one view: pin the sources, choose a strategy, run it, commit. Private to this folder.
#pragma once

#include "refresh/compile.hpp"

namespace upwell {

// It has the view's turn for as long as it lives.
class Refresh {
public:
    // Whether a refresh that finds nothing to do is in the history.
    enum class Idle : uint8_t { Recorded, Unrecorded };

    Refresh(Workshop& workshop, const Caller& caller, Versions& versions, RefreshRequest request);

    // Adds the outcome, or the failure, to the view's history. The profile may be null.
    RefreshRecord run(Idle idle, Profile* profile);
    // Adds to the history that it did not run.
    void skip_for(const ObjectName& failed);

    // Reads the view and binds its query.
    void compile();
    // Together, what run() would do, short of running it.
    void decide();
    void weigh();
    // After decide(). The reason is set if it would recompute.
    const RefreshRecord& record() const { return record_; }
    CompiledView& compiled() const { return *known_->compiled; }
    const SourceRanges& sources() const { return sources_; }
    const SnapshotPtr& view() const { return snapshot_; }
    const ViewPosition& position() const { return position_; }
    StrayPairs stray_pairs() const { return stray_pairs_; }

private:
    void run_unrecorded(Profile* profile);
    void read_view();
    void set_view(SnapshotPtr whole);
    void add_to_history();
    bool is_up_to_date() { return position_.is_settled() && is_level_with_inputs(); }
    bool is_level_with_inputs();
    void decide_compiled();
    void choose_mode();
    // Raises Fault::Conflict if the view has been refreshed past the pinned version.
    void check_not_overtaken(const Source& source) const;
    // Null unless the view reflects this table.
    const ViewPosition::Input* input_of(const Source& source) const;
    void refuse_retyped_columns() const;
    void refuse_other_partitions_settings(ViewWrite& write) const;
    // These say why the changes cannot be used. The first finds the snapshot that the view reflects.
    std::optional<Reason> find_start(const Source& source, SourceRange& range);
    std::optional<Reason> find_changes();
    // Whether a file may be missing because another engine has removed it.
    bool is_cleaned_up(const std::exception& error) const;
    static Reason expired_by(const std::exception& error);
    // Whether a row can be to blame, rather than the machine, the user or another process.
    static bool may_come_from_rows(const std::exception& error);
    // Refuses under INCREMENTAL STRICT.
    void choose_recompute(Reason reason);
    Job new_job(int64_t before_micros);
    // False if it has chosen to recompute instead.
    bool weigh(Job& job, Profile* profile);
    void apply_changes(Profile* profile);
    // So that the next refresh, which may be tiny, does not pay for the files of a large change.
    void warm_new_files();
    // These are in partition_refresh.cpp.
    bool is_for_some_partitions() const;
    // Nothing if it has chosen to recompute them all instead.
    std::optional<PartitionSet> find_stale_partitions();
    void refresh_partitions();
    // In streaming.cpp.
    void refresh_streams();

    void recompute();
    void recompute(OldRows old_rows);
    // Whether the view's position should move, although no row has changed since.
    bool lags_behind() const;
    // When no row has changed, but the view would keep its sources from being cleaned up.
    void catch_up();
    ViewWrite new_write(const Job& job) const { return {job.place().context, turn_->table, whole_, instance_}; }
    void commit(ViewWrite& write);

    Workshop& workshop_;
    const Caller& caller_;
    Versions& versions_;
    RefreshRequest request_;
    CatalogObjectPtr object_;
    Workshop::Turn turn_;
    // These are set by read_view().
    Instance instance_;
    Workshop::KnownInstance* known_ = nullptr;
    SnapshotPtr whole_;
    // Of the instance.
    SnapshotPtr snapshot_;
    RefreshRecord record_;
    LeasePtr running_mark_;
    ViewPosition position_;
    int64_t position_hour_ = 0;
    SourceRanges sources_;
    int64_t now_micros_ = 0;
    StrayPairs stray_pairs_ = StrayPairs::CancelLate;
};

}  // namespace upwell
