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

// A plan as it is matched. The plan is deterministic, and has been translated with no column pruned.
struct Outline;
using OutlinePtr = std::shared_ptr<const Outline>;
OutlinePtr outline_of(const NodePtr& plan);

// Nothing unless the query is the view, or filters, projects or rolls it up. `stored` has the types in which the view
// keeps its columns.
std::optional<Answer> answer_from(const Functions& functions, const Outline& query, const Outline& view,
                                  const Schema& stored);

}  // namespace upwell
