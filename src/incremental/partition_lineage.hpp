// Which of a view's partitions a change can touch, for views that recompute partitions and keep no state.
#pragma once

#include "plan/functions.hpp"
#include "plan/node.hpp"

namespace upwell {

// A plan of two columns. Each row has a value that the plan's column has, or had, in rows that the sources' changes
// may alter. Beside it is NULL, or else the name of a source whose change may alter any row.
NodePtr changed_partitions(const Functions& functions, const NodePtr& plan, idx_t column, const LogicalType& type);

}  // namespace upwell
