// What DuckDB's column bindings stand for while its plan is translated.
#pragma once

#include <duckdb/planner/column_binding_map.hpp>

#include "plan/matching.hpp"

namespace upwell {

struct Scope {
    NodePtr node;
    // Each is a column of the node, or an expression over Scalars' placeholders.
    duckdb::column_binding_map_t<Expr> values;
    // The order in which DuckDB would give the rows, where the query sets one. LIMIT and list() above it rely on that.
    Orderings order;
    // In the step of a recursion, the row of the last round that this row came from.
    Exprs parent;

    // The expression with its bindings replaced. It may hold placeholders.
    Expr bind(const duckdb::Expression& expr) const;
    // The columns from `first` on get these bindings, in order.
    void name(const duckdb::vector<duckdb::ColumnBinding>& bindings, idx_t first);
    // Takes in the bindings of an input whose columns start at `offset`.
    void absorb(const Scope& other, idx_t offset);
};

// The clock and uncorrelated one-row subqueries. They travel through the plan as placeholders and are joined only where
// they are used, so that a comparison with one can become a Threshold.
class Scalars {
public:
    Scalars();

    // A placeholder for each column of a plan of exactly one row.
    Exprs add(const NodePtr& node);
    // The expression without placeholders, over the scope's node, which gains the columns that it needs.
    Expr attach(Scope& scope, const Expr& expr) const;
    // The same for a condition that every row is tested against.
    Expr attach_condition(Scope& scope, const Expr& condition) const;
    // The same without thresholds, for an expression that also uses another input's columns.
    Expr attach_values(Scope& scope, const Expr& expr) const;
    // Makes every value of the scope a column.
    void settle(Scope& scope) const;

private:
    NodePtr plan_of(const Expr& scalar) const;
    Expr attach_threshold(Scope& scope, const duckdb::Expression& expr) const;

    std::map<std::string, std::pair<NodePtr, idx_t>> columns_;
};

// Whether it uses a placeholder and no column.
bool is_scalar(const duckdb::Expression& expr);

}  // namespace upwell
