// Filter, projection, UNION ALL, UNNEST and repetition.
//
//   change(f(R)) = f(change(R))
//
// State: none. Cost: the change. Each row is taken alone, so NULLs and duplicates need nothing.
#include "base/error.hpp"
#include "incremental/rules.hpp"

namespace upwell {

NodePtr linear_change(Rules& rules, const NodePtr& node) {
    if (node->is<Union>())
        return union_all(mapped(node->inputs, [&](const NodePtr& input) { return rules.change(input); }));
    if (const auto joined = semi_join_as_join(rules, node)) return rules.change(joined);
    if (node->is<Filter>() || node->is<Expand>()) return carry_change(rules, node);
    ensure(node->is<Project>() || node->is<Repeat>(), "an operator has no rule");
    const auto& input = node->inputs[0];
    const auto* op = node->as<Project>();
    const auto change =
        op != nullptr && input->is<Join>() ? join_change(rules, input, columns_used(op->values)) : rules.change(input);
    if (op != nullptr) return project(change, concat(op->values, {weight_of(change)}));
    const auto weight = rules.functions().call("*", {weight_of(change), node->as<Repeat>()->count});
    return project(change, concat(node->columns(), {named(weight, "weight")}));
}

NodePtr linear_append(const NodePtr& left, const Node& node, const Exprs& columns) {
    if (const auto* op = node.as<Filter>()) return filter(left, substitute(op->conditions, columns));
    auto op = node.op;
    each_expr(op, [&](Expr& expr) { expr = substitute(expr, columns); });
    return remake(node, std::move(op), {left});
}

}  // namespace upwell
