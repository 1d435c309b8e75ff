// Scalar expressions: DuckDB's bound trees, immutable and shared, which name columns by position.
#pragma once

#include <algorithm>
#include <duckdb/common/enums/order_type.hpp>
#include <duckdb/common/types/value.hpp>
#include <duckdb/planner/expression.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace upwell {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Value;
using Comparison = duckdb::ExpressionType;
using OwnedExpr = duckdb::unique_ptr<duckdb::Expression>;
using Expr = std::shared_ptr<const duckdb::Expression>;
using Exprs = std::vector<Expr>;
using ColumnSet = std::set<idx_t>;

struct Ordering {
    Expr value;
    duckdb::OrderType direction = duckdb::OrderType::ASCENDING;
    duckdb::OrderByNullType nulls = duckdb::OrderByNullType::NULLS_LAST;

    Ordering reversed() const;
};
using Orderings = std::vector<Ordering>;

template <class T>
std::vector<T> concat(std::vector<T> head, const std::vector<T>& tail) {
    head.insert(head.end(), tail.begin(), tail.end());
    return head;
}

template <class Range, class Function>
auto mapped(const Range& range, const Function& function) {
    std::vector<std::decay_t<decltype(function(*range.begin()))>> result;
    for (const auto& item : range) result.push_back(function(item));
    return result;
}

Expr share(OwnedExpr expr);
duckdb::vector<OwnedExpr> copies(const Exprs& exprs);
duckdb::vector<LogicalType> types_of(const Exprs& exprs);

Expr column(idx_t position, const LogicalType& type);
Expr constant(Value value);
Expr bigint(int64_t value);
Expr boolean(bool value);
Expr null_of(const LogicalType& type);
// Stands for a value that is put in later. DuckDB's optimizer moves one about, and never folds it.
Expr placeholder(const std::string& name, const LogicalType& type);
Expr compare(const Expr& left, Comparison comparison, const Expr& right);
Expr all_of(const Exprs& conditions);
Expr any_of(const Exprs& conditions);
Expr negation(const Expr& condition);
Expr is_null(const Expr& value);
Expr is_not_null(const Expr& value);
Expr if_else(const Expr& condition, const Expr& then, const Expr& otherwise);
// NULL unless the condition holds.
Expr only_if(const Expr& condition, const Expr& value);
Expr coalesce(const Expr& value, const Expr& fallback);
Expr cast(const Expr& value, const LogicalType& type);
// NULL where the value would raise an error.
Expr or_null(const Expr& value);
// The name is for EXPLAIN only.
Expr named(const Expr& value, std::string name);

// Replaces, from the top down, each subtree for which `replacement` returns one.
Expr rewrite(const duckdb::Expression& expr, const std::function<Expr(const duckdb::Expression&)>& replacement);
// Column i becomes values[i].
Expr substitute(const Expr& expr, const Exprs& values);
Exprs substitute(const Exprs& exprs, const Exprs& values);
Expr shift(const Expr& expr, int64_t offset);

bool contains(const duckdb::Expression& expr, const std::function<bool(const duckdb::Expression&)>& test);
bool has_placeholder(const duckdb::Expression& expr);
ColumnSet columns_of(const duckdb::Expression& expr);
// Whether it uses some column, and only those from `first` up to `end`.
bool uses_only(const Expr& expr, idx_t first, idx_t end);
std::optional<idx_t> as_column(const Expr& expr);
std::optional<Value> as_constant(const duckdb::Expression& expr);
// False only if no row can make it raise an error.
bool can_fail(const duckdb::Expression& expr);
// True only if it is NULL whenever all the columns from `first` up to `end` are.
bool is_null_without(const duckdb::Expression& expr, idx_t first, idx_t end);
// Splits AND and BETWEEN, and leaves out TRUE.
Exprs conjuncts(const Exprs& conditions);

struct Compared {
    Expr left;
    Comparison comparison;
    Expr right;

    Compared flipped() const;
    Expr expr() const { return compare(left, comparison, right); }
};
std::optional<Compared> as_comparison(const duckdb::Expression& expr);
// = and IS NOT DISTINCT FROM
bool is_equality(Comparison comparison);
// <, <=, > and >=
bool is_range(Comparison comparison);
// < and <=
bool is_less(Comparison comparison);

// Equal for expressions that compute the same thing under the same settings, in any process.
std::string signature(const duckdb::Expression& expr);
bool same(const Expr& a, const Expr& b);
// The position of the expression in the list, to which it is added if need be.
idx_t intern(Exprs& list, const Expr& expr);

}  // namespace upwell
