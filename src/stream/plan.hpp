// The bound plan of a streaming table's query.
#pragma once

#include <duckdb/planner/logical_operator.hpp>

namespace upwell {

// Throws unless the results of the batches add up to the result for the whole stream.
void require_appendable(duckdb::LogicalOperator& plan);

// Keeps the optimizer from moving conditions past stream_first_seen(), which would change the rows that it sees.
void fence_first_seen(duckdb::unique_ptr<duckdb::LogicalOperator>& plan);

}  // namespace upwell
