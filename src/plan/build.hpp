// Constructors of plan nodes. Each leaves out what plainly does nothing, and keeps the shape of its inputs.
#pragma once

#include "plan/functions.hpp"
#include "plan/node.hpp"

namespace upwell {

NodePtr no_rows(const Fields& fields);
NodePtr one_row();
NodePtr scan(RelationPtr relation, Moment moment);
NodePtr filter(const NodePtr& input, const Exprs& conditions);
// Without values it gives one constant column, since DuckDB has no rows without columns.
NodePtr project(const NodePtr& input, Exprs values);
// Keeps the input's columns, and adds these.
NodePtr extend(const NodePtr& input, const Exprs& values);
NodePtr first_columns(const NodePtr& input, idx_t count);
// There is at least one input.
NodePtr union_all(const Nodes& inputs);
NodePtr join(const Nodes& inputs, const Exprs& conditions);
NodePtr aggregate(const NodePtr& input, const Exprs& groups, const Exprs& aggregates);
// Without values it gives one row if the input has any.
NodePtr distinct(const NodePtr& input, const Exprs& values);

// The columns of `right`, as an operator over `left` and `right` sees them.
Exprs columns_after(const Node& left, const Node& right);
Exprs nulls_like(const Node& node);
// Pairs the expressions off. Each right one is over the input that follows `left_width` columns.
Exprs same_values(const Exprs& left, const Exprs& right, idx_t left_width);
// The conditions of an Exists or AsOf, each side over its own input.
std::vector<Compared> split_sides(const Exprs& conditions, idx_t left_width);

}  // namespace upwell
