// The operators that run outside DuckDB. Private to this folder.
#pragma once

#include <duckdb/execution/expression_executor.hpp>

#include "cache/index.hpp"
#include "exec/execution.hpp"

namespace upwell {

size_t thread_count(duckdb::ClientContext& context);

// rows.cpp

// Of a Filter or a Project.
Outlet row_stage(Execution& execution, const Node& node, Outlet outlet);
void give_one_row(const Outlet& outlet);
void read_changes(Execution& execution, const Node& node, const Outlet& outlet);

// Expressions over a relation's columns, restated over only those that they use.
class NarrowedExprs {
public:
    Expr add(const Expr& expr);
    Exprs add(const Exprs& exprs);
    const Positions& columns() const { return columns_; }

private:
    Positions columns_;
};

// Evaluates expressions a chunk at a time. For one thread.
class Evaluator {
public:
    Evaluator(duckdb::ClientContext& context, Exprs exprs);
    // The result is good until the next call, while the input is.
    duckdb::DataChunk& operator()(duckdb::DataChunk& input);

private:
    Exprs exprs_;
    duckdb::ExpressionExecutor executor_;
    duckdb::DataChunk result_;
};

// Tests conditions in order, each on the rows that passed those before. For one thread.
class Selector {
public:
    Selector(duckdb::ClientContext& context, Exprs conditions);
    // How many rows pass. Unless all do, passing() has their positions.
    idx_t operator()(duckdb::DataChunk& input);
    const duckdb::SelectionVector& passing() const { return passing_; }

private:
    Exprs conditions_;
    std::vector<std::unique_ptr<duckdb::ExpressionExecutor>> executors_;
    duckdb::SelectionVector passing_;
};

// probe.cpp

Outlet probe_stage(Execution& execution, const Node& node, Outlet outlet);
IndexDefinition index_of(const Probe& probe, const std::string& settings);
// Of the relation, for the index and for the rows found.
Positions columns_read_by(const Probe& probe, const IndexDefinition& index);
// Whether a hash join over a scan can give the same rows.
bool can_scan_for(const Probe& probe);

// few_rows.cpp

// Saves the cost of a DuckDB query. False, having done nothing, if the rows are many or an aggregate is not plain.
bool aggregate_few_rows(Execution& execution, const Node& node, duckdb::ColumnDataCollection& input,
                        const Outlet& outlet);

// agenda.cpp

// The rows that an Iterate has yet to feed.
class Agenda {
public:
    virtual ~Agenda() = default;
    virtual void add(duckdb::ColumnDataCollection& rows) = 0;
    // The next round, or null at the end.
    virtual Rows take() = 0;
};
std::unique_ptr<Agenda> make_agenda(duckdb::ClientContext& context, const Node& iterate);

// write.cpp

int64_t location_of(RowRef row);
RowCounts write_change(duckdb::ClientContext& context, const Relation& relation, const FileSet& files,
                       duckdb::ColumnDataCollection& change, duckdb::ColumnDataCollection& locations, RowsEdit& edit);

}  // namespace upwell
