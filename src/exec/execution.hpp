// Runs plans on this machine. It holds no rule and makes no choice of strategy.
//
// Changes stream through filters, projections and index probes. Every other operator, and any plan that reads whole
// tables, is handed to DuckDB.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <unordered_map>

#include "base/activity.hpp"
#include "cache/cache.hpp"
#include "exec/consumer.hpp"
#include "exec/profile.hpp"
#include "plan/node.hpp"
#include "table/rows_edit.hpp"

namespace upwell {

// What a plan's relations are for one refresh.
class Storage {
public:
    virtual ~Storage() = default;
    virtual FileSetPtr rows(const Relation& relation, Moment moment) = 0;
    // Of a source.
    virtual const std::vector<FileChange>& changes(const Relation& relation) = 0;
    // Of a state or the view.
    virtual RowsEdit& edit(const Relation& relation) = 0;
};

// All of it outlives whatever it is given to. The context has an open transaction and runs no query.
struct Workplace {
    duckdb::ClientContext& context;
    Cache& cache;
    Storage& storage;
    Activity& activity;
    // Tells apart the settings under which an expression may give other results.
    std::string settings;
};

struct RowCounts {
    uint64_t inserted = 0;
    uint64_t deleted = 0;
};

using Rows = std::shared_ptr<duckdb::ColumnDataCollection>;

// One run of some plans. A node that several read is computed once.
class Execution {
public:
    Execution(const Workplace& place, const Nodes& roots, std::map<std::string, Value> placeholders);

    // A retraction that finds no row raises Fault::Defect.
    RowCounts apply(const NodePtr& apply);
    void run(const NodePtr& node, const Outlet& outlet);
    Rows materialize(const NodePtr& node);
    // The Work leaves with this id stand for these rows.
    void provide(idx_t id, Rows rows) { rounds_[id] = std::move(rows); }

    // From changes, through indexes and by scans.
    uint64_t rows_read() const { return rows_read_; }
    // Where the work did not follow the change.
    const std::set<std::string>& notes() const { return notes_; }
    // Before anything runs.
    void record_in(Profile& profile) { profile_ = &profile; }
    // Each of these probes becomes a scan if more rows than that ask it.
    void limit_probes(std::map<const Node*, uint64_t> most_rows) { most_rows_to_probe_ = std::move(most_rows); }

    // For the operators.
    const Workplace& place() const { return place_; }
    void count_read(uint64_t rows) { rows_read_ += rows; }
    // Thread-safe.
    void note(const std::string& text);
    FileSetPtr files_of(const Node& scan);
    Expr with_values(const Expr& expr) const;
    // Whether the node is a probe that scans because there is no cache.
    bool lacks_index(const Node& node) const;
    // Whether a plan handed to DuckDB should read this input's finished rows instead of computing them.
    bool is_computed_apart(const Node& node) const;

private:
    bool scans_instead(const Node& node);
    bool streams(const Node& node);
    bool is_known_empty(const NodePtr& node);
    void produce(const NodePtr& node, const Outlet& outlet);
    void stream(const NodePtr& node, const Outlet& outlet);
    void compute(const NodePtr& node, const Outlet& outlet);
    void iterate(const NodePtr& node, const Outlet& outlet);
    void feed(const Rows& rows, const Outlet& outlet);

    const Workplace& place_;
    std::map<std::string, Value> placeholders_;
    std::unordered_map<const Node*, size_t> readers_;
    std::map<const Node*, uint64_t> most_rows_to_probe_;
    std::unordered_map<NodePtr, Rows> results_;
    std::unordered_map<const Node*, RowCounts> applied_;
    // What each Apply left, once something has read that.
    std::unordered_map<const Node*, FileSetPtr> versions_;
    // The rows of each loop that we are in.
    std::map<idx_t, Rows> rounds_;
    // How many rows each row that is fed now may become.
    double fan_out_ = 1;
    std::atomic<uint64_t> rows_read_ = 0;
    std::mutex notes_mutex_;
    std::set<std::string> notes_;
    Profile* profile_ = nullptr;
};

// Appends the rows to the edit, and counts them.
Outlet append_to(RowsEdit& edit, std::atomic<uint64_t>& count);
// Adds the rows to the collection, in any order.
Outlet collect_in(duckdb::ClientContext& context, Rows rows);
Rows no_rows_of(duckdb::ClientContext& context, const duckdb::vector<LogicalType>& types);

}  // namespace upwell
