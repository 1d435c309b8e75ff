#pragma once

#include <duckdb/function/aggregate_function.hpp>

namespace upwell {

// upwell_weighted_sum(value, weight BIGINT) is sum(value * weight) in 128 bits, for a boolean, or an integer or decimal
// of at most 64. DuckDB would multiply in 128 bits too, at several times the cost.
duckdb::AggregateFunction weighted_sum();

}  // namespace upwell
