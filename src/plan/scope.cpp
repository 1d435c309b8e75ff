#include "plan/scope.hpp"

#include <duckdb/planner/expression/list.hpp>

#include "base/error.hpp"
#include "plan/bind.hpp"

namespace upwell {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;

const std::string* placeholder_name(const Expression& expr) {
    if (expr.GetExpressionClass() != ExpressionClass::BOUND_PARAMETER) return nullptr;
    return &expr.Cast<duckdb::BoundParameterExpression>().identifier;
}

bool uses_subquery(const Expression& expr) {
    return contains(expr, [](const Expression& part) {
        const auto* name = placeholder_name(part);
        return name != nullptr && *name != kNow;
    });
}

}  // namespace

bool is_scalar(const Expression& expr) {
    return has_placeholder(expr) && columns_of(expr).empty() && !expr.IsAggregate() && !expr.IsWindow() &&
           expr.GetExpressionClass() != ExpressionClass::BOUND_UNNEST;
}

Expr Scope::bind(const Expression& expr) const {
    return rewrite(expr, [&](const Expression& part) -> Expr {
        if (part.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
        const auto found = values.find(part.Cast<duckdb::BoundColumnRefExpression>().binding);
        ensure(found != values.end(), "DuckDB's plan names a column that is not in scope");
        return found->second;
    });
}

void Scope::name(const duckdb::vector<duckdb::ColumnBinding>& bindings, idx_t first) {
    for (const auto& binding : bindings) values[binding] = node->column(first++);
}

void Scope::absorb(const Scope& other, idx_t offset) {
    const auto moved = [&](const Expr& value) { return shift(value, static_cast<int64_t>(offset)); };
    for (const auto& [binding, value] : other.values) values[binding] = moved(value);
    if (parent.empty()) parent = mapped(other.parent, moved);
}

Scalars::Scalars() { columns_[kNow] = {make_node(Now{}, {}, {{kNow, LogicalType::TIMESTAMP_TZ}}), 0}; }

Exprs Scalars::add(const NodePtr& node) {
    return mapped(every_position(node->width()), [&](idx_t position) {
        const auto name = std::to_string(columns_.size());
        columns_[name] = {node, position};
        return placeholder(name, node->fields[position].type);
    });
}

NodePtr Scalars::plan_of(const Expr& scalar) const {
    Nodes inputs;
    const auto value = rewrite(*scalar, [&](const Expression& part) -> Expr {
        const auto* name = placeholder_name(part);
        if (name == nullptr) return nullptr;
        const auto& [node, position] = columns_.at(*name);
        if (std::ranges::find(inputs, node) == inputs.end()) inputs.push_back(node);
        idx_t offset = 0;
        for (auto input = inputs.begin(); *input != node; ++input) offset += (*input)->width();
        return column(offset + position, part.return_type);
    });
    return project(flat_join(inputs, {}), {value});
}

Expr Scalars::attach_threshold(Scope& scope, const Expression& expr) const {
    auto test = as_comparison(expr);
    if (!test || !is_range(test->comparison)) return nullptr;
    if (is_scalar(*test->left)) test = test->flipped();
    if (!is_scalar(*test->right) || has_placeholder(*test->left) || columns_of(*test->left).empty()) return nullptr;
    scope.node = threshold(scope.node, test->left, test->comparison, plan_of(test->right));
    return scope.node->last();
}

Expr Scalars::attach_values(Scope& scope, const Expr& expr) const {
    return rewrite(*expr, [&](const Expression& part) -> Expr {
        // What the clock gives is worked out before the join, so that a date changes once a day.
        if (!is_scalar(part) || (can_fail(part) && uses_subquery(part))) return nullptr;
        scope.node = flat_join({scope.node, plan_of(share(part.Copy()))}, {});
        return scope.node->last();
    });
}

Expr Scalars::attach(Scope& scope, const Expr& expr) const {
    if (!has_placeholder(*expr)) return expr;
    // A CASE may be there to keep bad rows from a comparison, and a Threshold would test them all.
    const bool has_guard = contains(
        *expr, [](const Expression& part) { return part.GetExpressionClass() == ExpressionClass::BOUND_CASE; });
    return attach_values(scope, rewrite(*expr, [&](const Expression& part) -> Expr {
                             if (!has_placeholder(part) || (has_guard && can_fail(part))) return nullptr;
                             if (part.GetExpressionClass() != ExpressionClass::BOUND_BETWEEN) {
                                 return attach_threshold(scope, part);
                             }
                             return attach(scope, all_of(conjuncts({share(part.Copy())})));
                         }));
}

Expr Scalars::attach_condition(Scope& scope, const Expr& condition) const {
    const auto passes = attach_threshold(scope, *condition);
    return passes ? passes : attach(scope, condition);
}

void Scalars::settle(Scope& scope) const {
    // In the order of the bindings, so that every process builds the same plan.
    std::map<std::pair<idx_t, idx_t>, Expr*> unsettled;
    for (auto& [binding, value] : scope.values) {
        if (!as_column(value)) unsettled[{binding.table_index, binding.column_index}] = &value;
    }
    for (const auto& [binding, value] : unsettled) {
        const auto attached = attach_values(scope, *value);
        if (!as_column(attached)) scope.node = extend(scope.node, {attached});
        *value = scope.node->last();
    }
}

}  // namespace upwell
