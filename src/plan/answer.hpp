// Answering a query from the rows of a view.
#pragma once

#include "plan/functions.hpp"
#include "plan/node.hpp"

namespace upwell {

// Filter the view's rows, group them if there are groups or aggregates, and then compute the values.
struct Answer {
    Exprs conditions;
    Exprs groups;
    Exprs aggregates;
    Exprs values;
};

// Nothing unless the query is the view, or filters, projects or rolls it up. Both are deterministic, and have been
// translated with no column pruned. `stored` has the types in which the view keeps its columns.
std::optional<Answer> answer_from(const Functions& functions, const NodePtr& query, const NodePtr& view,
                                  const Schema& stored);

}  // namespace upwell
