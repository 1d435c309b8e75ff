// Semi, anti and mark joins on equalities.
//
//   change(L, exists R) = (change(L), exists new(R))  +  Σ keys that flip  (old(L) with that key) × (new − old)
//
// A key flips when it gains its first right row or loses its last. State: none if R is a table, whose index answers
// at the first live row; otherwise a count for each key. Cost: two probes for each changed key, however many rows it
// has, and the left rows of those that flip. A NULL key matches only under IS NOT DISTINCT FROM.
//
// Where L is a join and R has each key once, a semi join is one more input of that join, which may then probe R first.
#include "incremental/prepare.hpp"
#include "plan/simplify.hpp"

namespace upwell {
namespace {

std::vector<Compared> keys_of(const Node& node) {
    return split_sides(node.as<Exists>()->keys, node.inputs[0]->width());
}

Matches matches_for(const Node& node, const Exprs& probes) {
    Matches matches;
    for (const auto& key : keys_of(node)) matches.push_back({key.right, key.comparison, probes[matches.size()]});
    return matches;
}

NodePtr ask(Rules& rules, const NodePtr& left, const Node& node, const Exprs& probes, Moment moment) {
    const auto rows = rules.as_stored_rows(node.inputs[1]).value();
    return rules.probe(left, rows, moment,
                       {.keys = Rules::keys_for(rows, matches_for(node, probes)), .output = Probe::Output::Whether});
}

}  // namespace

NodePtr Preparer::exists(const Node& node) {
    const auto left = left_input(node, node.as<Exists>()->keys);
    if (const auto right = prepare(node.inputs[1]); is_stored(right)) return make_node(node.op, {left, right});
    const auto keys = keys_of(node);
    const auto counts = prepare(distinct(node.inputs[1], mapped(keys, [](const Compared& key) { return key.right; })));
    if (counts->is<NoRows>()) return extend(left, {boolean(false)});
    const auto right = columns_after(*left, *counts);
    const auto on_counts = [&](idx_t i) { return compare(keys[i].left, keys[i].comparison, right[i]); };
    return make_node(Exists{mapped(every_position(keys.size()), on_counts)}, {left, counts});
}

NodePtr exists_append(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment) {
    return ask(rules, left, node,
               mapped(keys_of(node), [&](const Compared& key) { return substitute(key.left, columns); }), moment);
}

NodePtr semi_join_as_join(Rules& rules, const NodePtr& node) {
    const auto& marked = node->inputs[0];
    if (!node->is<Filter>() || !marked->is<Exists>() || !node->open_loops.empty()) return nullptr;
    auto others = node->as<Filter>()->conditions;
    if (std::erase_if(others, [&](const Expr& condition) { return same(condition, marked->last()); }) == 0)
        return nullptr;
    const auto& left = marked->inputs[0];
    const auto& keys = marked->as<Exists>()->keys;
    const auto right = rules.as_stored_rows(marked->inputs[1]).value();
    const auto matches = matches_for(*marked, mapped(keys_of(*marked), [](const Compared& key) { return key.left; }));
    if (!(left->is<Project>() ? left->inputs[0] : left)->is<Join>() || keys.empty() ||
        std::ranges::any_of(keys, [](const Expr& key) { return can_fail(*key); }) ||
        !Rules::are_unique(right, Rules::keys_for(right, matches))) {
        return nullptr;
    }
    const auto joined = flat_join(marked->inputs, keys);
    return filter(project(joined, concat(joined->columns(0, left->width()), {boolean(true)})), others);
}

NodePtr exists_change(Rules& rules, const NodePtr& node) {
    const auto& left = node->inputs[0];
    const auto keys = keys_of(*node);
    const auto change = rules.change(node->inputs[1]);
    const auto values =
        keys.empty() ? Exprs{boolean(true)} : mapped(keys, [](const Compared& key) { return key.right; });
    const auto sums = aggregate(change, values, {rules.functions().aggregate("sum", {weight_of(change)})});
    const auto moved = filter(sums, {compare(sums->last(), Comparison::COMPARE_NOTEQUAL, constant(Value::HUGEINT(0)))});

    const auto before = ask(rules, moved, *node, moved->columns(), Moment::Old);
    const auto after = ask(rules, before, *node, moved->columns(), Moment::New);
    const auto flips = filter(after, {compare(before->last(), Comparison::COMPARE_NOTEQUAL, after->last())});
    Matches matches;
    for (const auto& key : keys) matches.push_back({key.left, key.comparison, flips->column(matches.size())});
    const auto rows = rules.lookup(flips, left, matches, Moment::Old);
    const auto columns = last_columns(rows, left->width());
    return union_all({carry_change(rules, node), weighted(rows, concat(columns, {after->last()}), 1),
                      weighted(rows, concat(columns, {before->last()}), -1)});
}

}  // namespace upwell
