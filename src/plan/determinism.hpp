// What in a bound query depends on more than its tables' rows.
#pragma once

#include "plan/bind.hpp"
#include "plan/functions.hpp"

namespace upwell {

// Puts the placeholder kNow in place of every reading of the clock.
Expr replace_clock(const Functions& functions, const duckdb::Expression& expr);

// Of this operator alone, once the clock is replaced.
std::optional<Obstacle> find_obstacle(duckdb::LogicalOperator& op);

}  // namespace upwell
