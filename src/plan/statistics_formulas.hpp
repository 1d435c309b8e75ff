// Variance, covariance, regression and shape from exact power sums, with DuckDB's answers for the edge cases.
#pragma once

#include <functional>
#include <vector>

#include "plan/exact_number.hpp"

namespace upwell {

struct Statistic {
    // For each sum, the aggregate's arguments to multiply.
    std::vector<std::vector<size_t>> terms;
    // The count is above zero. No result is NULL.
    std::function<std::optional<double>(int64_t count, const std::vector<ExactNumber>& sums)> compute;
};

// Null if the aggregate of that name is not one of these.
const Statistic* find_statistic(const std::string& name);

}  // namespace upwell
