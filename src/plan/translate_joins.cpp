// Every kind of join and subquery.
#include <duckdb/main/settings.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/error.hpp"
#include "plan/translator.hpp"

namespace upwell {
namespace {

using duckdb::JoinType;
using duckdb::LogicalOperator;
using enum duckdb::LogicalOperatorType;

// Where the right input's columns wait while the left input may still grow.
constexpr int64_t kFarRight = int64_t{1} << 30;

// Still with DuckDB's bindings.
Exprs conditions_of(LogicalOperator& op) {
    if (op.type == LOGICAL_ANY_JOIN) return {share(op.Cast<duckdb::LogicalAnyJoin>().condition->Copy())};
    const auto& join = op.Cast<duckdb::LogicalComparisonJoin>();
    auto conditions = mapped(join.conditions, [](const duckdb::JoinCondition& condition) {
        return compare(share(condition.left->Copy()), condition.comparison, share(condition.right->Copy()));
    });
    if (join.predicate) conditions.push_back(share(join.predicate->Copy()));
    return conditions;
}

bool is_subquery_value(const Scope& scope) {
    return scope.node->has_one_row && !scope.node->is<OneRow>() && scope.parent.empty();
}

}  // namespace

Scope Translator::inner_join(Scope left, Scope right, const Exprs& conditions) {
    if (is_subquery_value(left) && !is_subquery_value(right)) std::swap(left, right);
    if (is_subquery_value(right)) {
        const auto placeholders = scalars_.add(right.node);
        for (const auto& [binding, value] : right.values) left.values[binding] = substitute(value, placeholders);
    } else {
        left.absorb(right, left.node->width());
        left.node = flat_join({left.node, right.node}, {});
        left.order.clear();
    }
    keep_rows(left, mapped(conditions, [&](const Expr& condition) { return left.bind(*condition); }));
    return left;
}

Scope Translator::any_join(LogicalOperator& op) {
    const auto& join = op.Cast<duckdb::LogicalJoin>();
    const bool is_as_of = op.type == LOGICAL_ASOF_JOIN;
    auto type = join.join_type;
    auto left = translate(*op.children[0]);
    NodePtr outer_values;
    if (op.type == LOGICAL_DELIM_JOIN) {
        const auto values = resolve(left, op.Cast<duckdb::LogicalComparisonJoin>().duplicate_eliminated_columns);
        outer_values = outer_values_.emplace_back(distinct(left.node, values));
    }
    auto right = translate(*op.children[1]);
    if (outer_values) outer_values_.pop_back();
    if (type == JoinType::INNER && !is_as_of) return inner_join(std::move(left), std::move(right), conditions_of(op));

    if (type == JoinType::RIGHT && !is_as_of) {
        std::swap(left, right);
        type = JoinType::LEFT;
    }
    // A side that may be padded with NULLs needs its values in its rows.
    scalars_.settle(right);
    if (type == JoinType::OUTER || type == JoinType::RIGHT) scalars_.settle(left);
    auto both = left;
    both.absorb(right, kFarRight);
    auto conditions = mapped(conditions_of(op), [&](const Expr& condition) {
        const auto sides = op.type == LOGICAL_ANY_JOIN ? std::nullopt : as_comparison(*condition);
        if (!sides) return scalars_.attach_values(left, both.bind(*condition));
        const auto left_side = scalars_.attach_values(left, both.bind(*sides->left));
        auto right_side = both.bind(*sides->right);
        if (has_placeholder(*right_side) && join.join_type != JoinType::RIGHT) {
            return compare(left_side, sides->comparison, shift(resolve(right, *sides->right), kFarRight));
        }
        return compare(left_side, sides->comparison, scalars_.attach_values(left, right_side));
    });
    const auto width = left.node->width();
    for (auto& condition : conditions) {
        condition = rewrite(*condition, [&](const duckdb::Expression& part) -> Expr {
            if (part.GetExpressionClass() != duckdb::ExpressionClass::BOUND_REF) return nullptr;
            const auto position = *columns_of(part).begin();
            return column(position >= kFarRight ? position - kFarRight + width : position, part.return_type);
        });
    }

    if (type == JoinType::SEMI || type == JoinType::ANTI || type == JoinType::MARK) {
        const bool may_be_null = type == JoinType::MARK && std::ranges::any_of(conditions, [](const Expr& condition) {
                                     return condition->GetExpressionType() != Comparison::COMPARE_NOT_DISTINCT_FROM;
                                 });
        NodePtr marked;
        if (outer_values && !may_be_null)
            marked = has_direct_match(functions_, left.node, right.node, conditions, outer_values);
        if (!marked) marked = (may_be_null ? any_match : has_match)(functions_, left.node, right.node, conditions);
        const auto found = marked->last();
        if (type == JoinType::MARK) left.values[{join.mark_index, 0}] = found;
        left.node =
            type == JoinType::MARK ? marked : push_filter(marked, {type == JoinType::SEMI ? found : negation(found)});
        return left;
    }

    if (is_as_of) {
        const auto count = static_cast<ptrdiff_t>(op.Cast<duckdb::LogicalComparisonJoin>().conditions.size());
        left.node =
            as_of_join(functions_, type, left.node, right.node, {conditions.begin(), conditions.begin() + count},
                       {conditions.begin() + count, conditions.end()});
    } else if (type == JoinType::SINGLE) {
        const bool is_strict = duckdb::Settings::Get<duckdb::ScalarSubqueryErrorOnMultipleRowsSetting>(context_);
        left.node =
            single_match(functions_, left.node, right.node, conditions, is_strict ? ManyRows::Fail : ManyRows::PickOne);
    } else if (type == JoinType::LEFT) {
        left.node = left_join(left.node, right.node, conditions);
    } else {
        ensure(type == JoinType::OUTER, "DuckDB's plan has an unknown kind of join");
        left.node = make_node(OuterJoin{OuterJoin::Keeps::Both, conjuncts(conditions)}, {left.node, right.node});
    }
    left.absorb(right, width);
    if (type != JoinType::SINGLE) left.order.clear();
    return left;
}

}  // namespace upwell
