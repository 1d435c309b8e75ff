#pragma once

#include "plan/node.hpp"

namespace upwell {

// The same rows with no column computed or carried that nothing uses. The plans hold no Stored and no Either.
Nodes prune_columns(const Nodes& roots);

// The same plans, with one node for each set of equal ones.
Nodes merge_equal_nodes(const Nodes& roots);

}  // namespace upwell
