// Which columns are sure to tell a plan's rows apart. NULLs count as equal.
#pragma once

#include "plan/node.hpp"

namespace upwell {

// A smallest key, if one follows from the plan. It is empty for a plan of at most one row.
std::optional<Positions> infer_key(const NodePtr& node);
// The values are over the node's columns.
bool is_unique_on(const NodePtr& node, const Exprs& values);

}  // namespace upwell
