// A view's query, bound and turned into plans. Private to this folder.
#pragma once

#include "catalog/pins.hpp"
#include "exec/execution.hpp"
#include "incremental/view_plan.hpp"
#include "plan/bind.hpp"
#include "refresh/worker.hpp"

namespace upwell {

struct Source {
    CatalogObjectPtr object;
    TimelinePtr table;
    // The Relation's.
    std::string id;
    // With the columns that the query was bound against, which may not be all.
    std::shared_ptr<const TableHeader> header;
    // Of those, the ones that the plan reads.
    std::set<idx_t> used_columns;

    // A snapshot of the table as the query sees it.
    SnapshotPtr as_seen(const SnapshotPtr& snapshot) const;
};

// Without the columns that are not listed. An external table's are in the list's order.
SnapshotPtr with_only(const SnapshotPtr& snapshot, const std::vector<std::string>& stored_names);

class CompiledView {
public:
    using Describe = std::function<TableDefinition(const Fields&)>;

    // In a shift of the worker. `describe` gives the view's table for the query's columns, or refuses them.
    CompiledView(std::shared_ptr<Worker> worker, const ObjectName& name, ViewDefinition definition,
                 const Describe& describe);

    Worker& worker() const { return *worker_; }
    const ViewDefinition& definition() const { return definition_; }
    const TableDefinition& table() const { return table_; }
    // Tables, plain views and macros.
    const std::vector<CatalogObjectPtr>& objects() const { return objects_; }
    std::vector<ObjectKey> dependencies() const {
        return mapped(objects_, [](const CatalogObjectPtr& object) { return object->key(); });
    }
    const std::vector<Source>& sources() const { return sources_; }

    // Encoded KnownColumns.
    const std::string& known_columns() const { return known_columns_; }
    const UsedTypes& used_types() const { return used_types_; }
    bool is_streaming() const { return definition_.policy == Policy::Streaming; }
    // Null if the query has an obstacle, or is that of a streaming table.
    const ViewPlan* plan() const { return plan_ ? &*plan_ : nullptr; }
    const std::optional<Obstacle>& obstacle() const { return obstacle_; }
    bool follows_changes() const { return plan_ && definition_.policy != Policy::Full; }
    bool keeps_states() const { return follows_changes() && definition_.policy != Policy::Partitions; }
    // What a position has to have for its changes to be followed.
    std::optional<uint64_t> digest() const;
    // See changed_partitions(). Null unless the view follows changes by recomputing partitions.
    const NodePtr& changed_partitions() const { return changed_partitions_; }
    bool moves_alone() const { return !plan_ || plan_->uses_clock || may_age_; }

    // Whether binding the query again would give the same plans, if its tables' definitions are the same.
    bool is_current(const CatalogState& catalog) const;
    // Derived again when a source has grown or shrunk a lot.
    const ChangePlan& change_plan(const Workplace& place, StrayPairs stray_pairs);

private:
    void note_used_columns();

    std::shared_ptr<Worker> worker_;
    ViewDefinition definition_;
    TableDefinition table_;
    std::vector<CatalogObjectPtr> objects_;
    std::vector<Source> sources_;
    std::string known_columns_;
    UsedTypes used_types_;
    std::optional<ViewPlan> plan_;
    NodePtr changed_partitions_;
    std::optional<Obstacle> obstacle_;
    bool may_age_ = false;

    std::vector<RelationPtr> relations_;
    std::vector<int> size_classes_;
    std::map<StrayPairs, ChangePlan> change_plans_;
};

// The table for a new view, and a check that an existing view's query still fits its table.
CompiledView::Describe new_table_for(const NewView& view);
CompiledView::Describe same_table_as(const ObjectName& name, const TableDefinition& table, size_t renamed_columns);

}  // namespace upwell
