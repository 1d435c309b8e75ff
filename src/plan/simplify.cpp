#include "plan/simplify.hpp"

#include <duckdb/planner/expression/bound_window_expression.hpp>

namespace upwell {
namespace {

// A join's change plan grows with the square of its inputs.
constexpr size_t kMostJoinInputs = 24;

// Takes out of `conditions` those that use only the columns from `first` up to `end`, and counts them from `first`.
Exprs take_conditions(Exprs& conditions, idx_t first, idx_t end) {
    Exprs taken;
    std::erase_if(conditions, [&](const Expr& condition) {
        if (!uses_only(condition, first, end)) return false;
        taken.push_back(shift(condition, -static_cast<int64_t>(first)));
        return true;
    });
    return taken;
}

// How many of the first ranks the condition lets through, if it is a bound on that column.
std::optional<int64_t> ranks_passed(const Expr& condition, idx_t rank_column) {
    auto test = as_comparison(*condition);
    if (test && as_constant(*test->left)) test = test->flipped();
    const auto bound = test ? as_constant(*test->right) : std::nullopt;
    if (!bound || bound->IsNull() || as_column(test->left) != rank_column) return std::nullopt;
    if (!is_less(test->comparison) && test->comparison != Comparison::COMPARE_EQUAL) return std::nullopt;
    const auto last = std::max<int64_t>(bound->GetValue<int64_t>(), 0);
    return test->comparison == Comparison::COMPARE_LESSTHAN ? std::max<int64_t>(last - 1, 0) : last;
}

// `row_number() <= k` and `rank() <= k` need only the first rows of each partition.
NodePtr filter_ranks(const NodePtr& node, Exprs conditions) {
    const auto& functions = node->as<Window>()->functions;
    const auto& call = functions[0]->Cast<duckdb::BoundWindowExpression>();
    const bool is_rank = call.GetExpressionType() == duckdb::ExpressionType::WINDOW_RANK;
    const bool counts_rows = is_rank || call.GetExpressionType() == duckdb::ExpressionType::WINDOW_ROW_NUMBER;
    if (functions.size() > 1 || !counts_rows || !call.arg_orders.empty()) return filter(node, conditions);
    for (auto condition = conditions.begin(); condition != conditions.end(); ++condition) {
        const auto limit = ranks_passed(*condition, node->width() - 1);
        if (!limit) continue;
        if (*limit == 0) return no_rows(node->fields);
        if (*limit == 1 || as_comparison(**condition)->comparison != Comparison::COMPARE_EQUAL) {
            conditions.erase(condition);
        }
        const auto top = make_node(Top{shared(call.partitions), orderings_of(call.orders), static_cast<idx_t>(*limit),
                                       is_rank ? Top::Ties::Kept : Top::Ties::Cut},
                                   node->inputs);
        return filter(*limit == 1 ? extend(top, {bigint(1)}) : make_node(node->op, {top}), conditions);
    }
    return filter(node, conditions);
}

}  // namespace

NodePtr push_filter(const NodePtr& input, const Exprs& conditions) {
    auto tests = conjuncts(conditions);
    if (tests.empty()) return input;
    if (const auto* op = input->as<Project>()) {
        return project(push_filter(input->inputs[0], substitute(tests, op->values)), op->values);
    }
    if (const auto* op = input->as<Filter>()) return push_filter(input->inputs[0], concat(op->conditions, tests));
    if (const auto* op = input->as<Join>()) return flat_join(input->inputs, concat(op->conditions, tests));
    if (input->is<Window>()) return filter_ranks(input, tests);

    const auto* outer = input->as<OuterJoin>();
    const bool is_left_join = outer != nullptr && outer->keeps == OuterJoin::Keeps::Left;
    if (!is_left_join && !input->is<Exists>() && !input->is<Threshold>()) return filter(input, tests);
    const auto left_width = input->inputs[0]->width();
    const auto drops_padding = [&](const Expr& test) { return is_null_without(*test, left_width, input->width()); };
    if (is_left_join && std::ranges::any_of(tests, drops_padding)) {
        return flat_join(input->inputs, concat(outer->conditions, tests));
    }
    // One that can fail may rely on the others to keep bad rows away.
    Exprs fallible;
    std::ranges::copy_if(tests, std::back_inserter(fallible), [](const Expr& test) { return can_fail(*test); });
    std::erase_if(tests, [](const Expr& test) { return can_fail(*test); });
    const auto left = push_filter(input->inputs[0], take_conditions(tests, 0, left_width));
    return filter(make_node(input->op, {left, input->inputs[1]}), concat(tests, fallible));
}

NodePtr flat_join(const Nodes& inputs, const Exprs& conditions) {
    Nodes parts;
    Exprs outputs;
    Exprs tests;
    idx_t width = 0;
    for (const auto& input : inputs) {
        const auto& core = input->is<Project>() ? input->inputs[0] : input;
        const bool merges = core->is<Join>() && parts.size() + core->inputs.size() + inputs.size() <= kMostJoinInputs;
        const auto moved = [&](const Expr& expr) { return shift(expr, static_cast<int64_t>(width)); };
        const auto values = merges && core != input ? input->as<Project>()->values : input->columns();
        outputs = concat(std::move(outputs), mapped(values, moved));
        if (merges) tests = concat(std::move(tests), mapped(core->as<Join>()->conditions, moved));
        parts = concat(std::move(parts), merges ? core->inputs : Nodes{input});
        width += (merges ? core : input)->width();
    }
    tests = conjuncts(concat(tests, substitute(conditions, outputs)));
    idx_t first = 0;
    for (auto& part : parts) {
        const auto end = first + part->width();
        part = push_filter(part, take_conditions(tests, first, end));
        first = end;
    }
    return project(join(parts, tests), outputs);
}

NodePtr left_join(const NodePtr& left, const NodePtr& right, const Exprs& conditions) {
    auto tests = conjuncts(conditions);
    const auto kept = push_filter(right, take_conditions(tests, left->width(), left->width() + right->width()));
    if (kept->is<NoRows>()) return extend(left, nulls_like(*right));
    return make_node(OuterJoin{OuterJoin::Keeps::Left, tests}, {left, kept});
}

}  // namespace upwell
