#pragma once

#include "exec/execution.hpp"

namespace upwell {

// Runs the node, and all below it that the execution does not compute apart, as one DuckDB query.
void run_in_duckdb(Execution& execution, const NodePtr& node, const Outlet& outlet);

}  // namespace upwell
