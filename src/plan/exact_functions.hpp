// SQL functions over exact sums, which are BLOBs (see ExactNumber).
//
//   upwell_exact_sum(weight, factor, ...)   the aggregate sum of weight * factor * ..., over rows without a NULL.
//                                           Factors are DOUBLEs or 128-bit integers and decimals.
//   upwell_exact(value)                     the sum of one 128-bit integer or decimal
//   upwell_exact_add(a, b)
//   upwell_exact_value(sum, NULL::type)     as the factors' type; an integer sum that does not fit is an error
//   upwell_average(sum, count)              of a 128-bit integer or decimal, rounded as DuckDB's avg rounds it
//   upwell_statistic(name, count, sum, ...) the named aggregate, from the sums that statistic_terms(name) lists
#pragma once

#include <string>
#include <vector>

namespace duckdb {
class ExtensionLoader;
}

namespace upwell {

void register_exact_functions(duckdb::ExtensionLoader& loader);

// For each sum that an aggregate such as var_samp or corr needs, the arguments to multiply. Empty for other names.
std::vector<std::vector<size_t>> statistic_terms(const std::string& name);

}  // namespace upwell
