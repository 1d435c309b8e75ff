// One attempt to work on a view, at fixed versions of its sources. Private to this folder.
#pragma once

#include "refresh/cost.hpp"
#include "refresh/instance.hpp"
#include "refresh/workshop.hpp"

namespace upwell {

struct SourceRange {
    // Null if the rows that the view reflects are not to be had, or not needed.
    SnapshotPtr before;
    SnapshotPtr after;
    std::vector<FileChange> changes;
    // On `before`.
    LeasePtr lease;
    // Its columns differ, if only in those that the query does not see.
    bool is_redefined = false;
};

// By the id of the Source.
using SourceRanges = std::map<std::string, SourceRange>;

struct Clocks {
    int64_t before_micros = 0;
    int64_t after_micros = 0;
};

// What a recompute does with the rows that the view has.
enum class OldRows : uint8_t {
    Replace,
    // Those that stay are not rewritten, so that they are no change to the views downstream.
    Keep,
};

class Job : public Storage {
public:
    // Without `before`, a source is the same at both moments. The view is null while it is being created.
    Job(Workshop& workshop, const Caller& caller, CompiledView& compiled, const SourceRanges& sources, SnapshotPtr view,
        Clocks clocks, const TrackRecord& track = {});

    const Workplace& place() const { return place_; }
    std::unique_ptr<Execution> execution(const Nodes& roots) const;

    // Of the changes of a source, those that are left once its rewritten rows have cancelled.
    std::vector<FileChange> sifted_changes(const Source& source) const;
    // Readies the change plan. The profile may be null.
    Estimates weigh_changes(StrayPairs stray_pairs, Profile* profile);

    // Each leaves what it did in the record, and the new position in the write, and commits nothing.
    void recompute(ViewWrite& write, OldRows old_rows, RefreshRecord& record);
    // After weigh_changes(). False if no source changed and the clock changed nothing.
    bool apply_changes(ViewWrite& write, RefreshRecord& record);
    // These partitions are replaced, and `stale` are left behind the new position.
    void recompute_partitions(ViewWrite& write, const PartitionSet& chosen, const PartitionSet& stale,
                              RefreshRecord& record);
    // Of a streaming table. False if no source had moved.
    bool append_batch(const ObjectName& name, ViewWrite& write, OldRows old_rows, RefreshRecord& record);
    bool moves_alone() const { return reads_outside_.value_or(compiled_.moves_alone()); }
    // Records the source versions, and nothing else.
    void set_position(ViewWrite& write, const PartitionSet& stale = {}) const;
    // Records only what the query names.
    void set_unbuilt_position(ViewWrite& write) const;

    // The values of the first partition column that the view has, and that its query gives.
    PartitionSet all_partitions();

    // Runs the query as plain DuckDB would, and returns how many rows it could read.
    uint64_t run_query(const Outlet& outlet) {
        return run_query(compiled_.definition().query, column_types(compiled_.table().schema), outlet);
    }

    FileSetPtr rows(const Relation& relation, Moment moment) override;
    const std::vector<FileChange>& changes(const Relation& relation) override {
        return sources_.at(relation.id).changes;
    }
    RowsEdit& edit(const Relation& relation) override;

private:
    // Raises Fault::Conflict if what the query named has been replaced since it was compiled.
    void check_uses() const;
    uint64_t run_query(const std::string& sql, const duckdb::vector<LogicalType>& types, const Outlet& outlet);
    ViewPosition unbuilt_position(ViewWrite& write) const;
    void check_keys();
    // Returns how many rows it read.
    uint64_t fill(const Outlet& view_rows);
    RowCounts write_difference(const RelationPtr& view, const Rows& rows);
    void refuse_bad_keys(Execution& execution, const NodePtr& bad_keys) const;

    CompiledView& compiled_;
    const SourceRanges& sources_;
    SnapshotPtr view_;
    Clocks clocks_;
    std::vector<LeasePtr> leases_;
    Worker::Shift shift_;
    Workplace place_;
    ViewWrite* write_ = nullptr;
    // What a recompute has filled so far, by the id of the Relation.
    std::map<std::string, FileSetPtr> filled_;
    // Of a streaming table, once its query has been bound.
    std::optional<bool> reads_outside_;
    CostModel costs_;
    const ChangePlan* change_plan_ = nullptr;
    std::unique_ptr<Execution> change_run_;
    Stopwatch since_planned_;
};

}  // namespace upwell
