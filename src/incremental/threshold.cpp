// An inequality with the clock or with a one-row subquery, such as `day >= current_date - 30`.
//
//   change(L, x < t) = (change(L), x < new(t))  +  (old(L) with x between old(t) and new(t)) × (new − old)
//
// State: none. Cost: the change, and through an ordered index the rows that cross the threshold. A threshold that
// becomes or stops being NULL changes the answer for every row, so then all are read.
#include "incremental/rules.hpp"

namespace upwell {

NodePtr threshold_append(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment) {
    const auto rows = rules.lookup(left, node.inputs[1], {}, moment);
    const auto passes = substitute(node.as<Threshold>()->test, concat(columns, {rows->last()}));
    return project(rows, concat(left->columns(), {named(passes, "passes")}));
}

NodePtr threshold_change(Rules& rules, const NodePtr& node) {
    const auto& left = node->inputs[0];
    const auto& scalar = node->inputs[1];
    const auto& test = node->as<Threshold>()->test;
    const auto with_old = rules.lookup(distinct(rules.change(scalar), {}), scalar, {}, Moment::Old);
    const auto with_both = rules.lookup(with_old, scalar, {}, Moment::New);
    const auto before = named(with_old->last(), "old_threshold");
    const auto after = named(with_both->last(), "new_threshold");
    const auto moved = filter(with_both, {compare(before, Comparison::COMPARE_DISTINCT_FROM, after)});

    const auto rises = compare(before, Comparison::COMPARE_LESSTHAN, after);
    const auto end = [&](const Expr& if_rising, const Expr& if_falling) {
        return if_else(rises, if_rising, only_if(negation(rises), if_falling));
    };
    const auto band = extend(moved, {named(end(before, after), "lower"), named(end(after, before), "upper")});
    const auto value = as_comparison(*test).value().left;
    const auto rows =
        rules.lookup(band, left,
                     {{value, Comparison::COMPARE_GREATERTHANOREQUALTO, band->column(moved->width()), true},
                      {value, Comparison::COMPARE_LESSTHANOREQUALTO, band->last(), true}},
                     Moment::Old);
    const auto columns = last_columns(rows, left->width());
    const auto old_answer = substitute(test, concat(columns, {before}));
    const auto new_answer = substitute(test, concat(columns, {after}));
    const auto flips = filter(rows, {compare(old_answer, Comparison::COMPARE_DISTINCT_FROM, new_answer)});
    return union_all({carry_change(rules, node), weighted(flips, concat(columns, {new_answer}), 1),
                      weighted(flips, concat(columns, {old_answer}), -1)});
}

}  // namespace upwell
