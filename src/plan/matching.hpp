// Joins that ask whether, or which, right row goes with a left row, in terms of the plan's few operators.
// Conditions are over the left columns and then the right ones.
#pragma once

#include <duckdb/common/enums/join_type.hpp>

#include "plan/simplify.hpp"

namespace upwell {

// The left rows, and whether each has a match. Never NULL.
NodePtr has_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions);
// The same for a correlated subquery that joins `values`, the distinct left values, to one input by equalities and at
// most one inequality. It then needs no such state. Null for other shapes.
NodePtr has_direct_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions,
                         const NodePtr& values);
NodePtr unmatched(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions);
// The right rows with no match, after NULLs for the left columns.
NodePtr unmatched_right(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions);

// The left rows, and the result of IN or ANY: NULL where a NULL hides whether there is a match. Each condition
// compares a left side with a right side. Those that are IS NOT DISTINCT FROM correlate the subquery.
NodePtr any_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions);

// A left join on equalities that gives each left row once.
enum class ManyRows : uint8_t { Fail, PickOne };
NodePtr single_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions,
                     ManyRows many_rows);

// The first conditions compare a left side with a right side, and one of them is the inequality of times.
// The nearest row is the nearest of those that pass the further conditions. The type is not semi or anti.
NodePtr as_of_join(const Functions& functions, duckdb::JoinType type, const NodePtr& left, const NodePtr& right,
                   const Exprs& conditions, const Exprs& further);

// The left rows, and `value` compared with the only value of `scalar`.
NodePtr threshold(const NodePtr& left, const Expr& value, Comparison comparison, const NodePtr& scalar);

}  // namespace upwell
