// Turns DuckDB's logical operators into ours. Private to this folder.
#pragma once

#include <duckdb/planner/logical_operator.hpp>

#include "plan/scope.hpp"

namespace upwell {

class Translator {
public:
    Translator(duckdb::ClientContext& context, std::function<RelationPtr(const FileSet&)> source_of);

    // With the operator's columns, in order.
    NodePtr rows_of(duckdb::LogicalOperator& op);

private:
    struct Cte {
        NodePtr node;
        Orderings order;
    };

    Scope translate(duckdb::LogicalOperator& op);
    Expr resolve(Scope& scope, const duckdb::Expression& expr) const;
    Exprs resolve(Scope& scope, const duckdb::vector<OwnedExpr>& exprs) const;
    Orderings resolve(Scope& scope, const duckdb::vector<duckdb::BoundOrderByNode>& orders) const;
    Exprs outputs(Scope& scope, duckdb::LogicalOperator& op) const;
    void keep_rows(Scope& scope, const Exprs& conditions) const;
    static Scope named_scope(duckdb::LogicalOperator& op, const NodePtr& node);

    // translate_rows.cpp
    Scope constant_rows(duckdb::LogicalOperator& op);
    Scope table(duckdb::LogicalOperator& op);
    Scope values(duckdb::LogicalOperator& op);
    Scope projection(duckdb::LogicalOperator& op);
    Scope unnest(duckdb::LogicalOperator& op);
    Scope recursion(duckdb::LogicalOperator& op);
    Scope cte(duckdb::LogicalOperator& op);
    Scope cte_rows(duckdb::LogicalOperator& op);

    // translate_joins.cpp
    Scope any_join(duckdb::LogicalOperator& op);
    Scope inner_join(Scope left, Scope right, const Exprs& conditions);

    // translate_groups.cpp
    Scope grouping(duckdb::LogicalOperator& op);
    Scope distinct_rows(duckdb::LogicalOperator& op);
    Scope set_operation(duckdb::LogicalOperator& op);
    Scope union_of(duckdb::LogicalOperator& op);
    Scope windows(duckdb::LogicalOperator& op);
    Scope limit(duckdb::LogicalOperator& op);

    duckdb::ClientContext& context_;
    Functions functions_;
    std::function<RelationPtr(const FileSet&)> source_of_;
    Scalars scalars_;
    std::map<idx_t, Cte> ctes_;
    // The distinct outer values of each correlated subquery that we are in, the innermost last.
    Nodes outer_values_;
};

}  // namespace upwell
