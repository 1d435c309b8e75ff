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

// The rows of each partition that rank no lower than `limit`.
NodePtr leading_rows(const NodePtr& input, const duckdb::BoundWindowExpression& call, idx_t limit) {
    const auto type = call.GetExpressionType();
    Top top{shared(call.partitions), orderings_of(call.orders), limit,
            type == duckdb::ExpressionType::WINDOW_RANK ? Top::Ties::Kept : Top::Ties::Cut};
    if (type != duckdb::ExpressionType::WINDOW_RANK_DENSE) return make_node(top, {input});

    const auto keys = concat(top.partition, mapped(top.order, [](const Ordering& ordering) { return ordering.value; }));
    if (keys.empty()) return input;
    const auto places = distinct(input, keys);
    top.partition = places->columns(0, top.partition.size());
    for (idx_t i = 0; i < top.order.size(); i++) top.order[i].value = places->column(top.partition.size() + i);
    const auto marked =
        make_node(Exists{same_values(keys, places->columns(), input->width())}, {input, make_node(top, {places})});
    return first_columns(filter(marked, {marked->last()}), input->width());
}

// A bound on `row_number()`, `rank()` or `dense_rank()` needs only the first rows of each partition.
NodePtr filter_ranks(const NodePtr& node, Exprs conditions) {
    using enum duckdb::ExpressionType;
    const auto& functions = node->as<Window>()->functions;
    const auto& call = functions[0]->Cast<duckdb::BoundWindowExpression>();
    const auto type = call.GetExpressionType();
    const bool is_rank = type == WINDOW_ROW_NUMBER || type == WINDOW_RANK || type == WINDOW_RANK_DENSE;
    if (functions.size() > 1 || !is_rank || !call.arg_orders.empty()) return filter(node, conditions);
    for (auto condition = conditions.begin(); condition != conditions.end(); ++condition) {
        const auto limit = ranks_passed(*condition, node->width() - 1);
        if (!limit) continue;
        if (*limit == 0) return no_rows(node->fields);
        if (*limit == 1 || (*condition)->GetExpressionType() != COMPARE_EQUAL) conditions.erase(condition);
        const auto rows = leading_rows(node->inputs[0], call, *limit);
        return filter(*limit == 1 ? extend(rows, {bigint(1)}) : make_node(node->op, {rows}), conditions);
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
