// ASOF joins. Each right row has a span, from its own time to the next row's, which a window keeps as state.
//
//   change(L ⋈ R) = change(L) ⋈ new(R)  +  old(L) ⋈ change(R)
//
// Cost: one step in an ordered index for each changed left row, and the left rows within each changed span. A NULL
// time matches nothing. Of right rows with one time, the same one always has the span.
#include "incremental/rules.hpp"

namespace upwell {
namespace {

bool is_inclusive(Comparison comparison) {
    return comparison == Comparison::COMPARE_LESSTHANOREQUALTO ||
           comparison == Comparison::COMPARE_GREATERTHANOREQUALTO;
}

}  // namespace

NodePtr as_of_append(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment) {
    const auto& op = *node.as<AsOf>();
    const auto& functions = rules.functions();
    const auto rows = rules.as_stored_rows(node.inputs[1]).value();
    const auto matches = mapped(split_sides(op.keys, columns.size()), [&](const Compared& key) {
        return Match{key.right, key.comparison, substitute(key.left, columns)};
    });
    const auto time = split_sides({op.starts}, columns.size())[0];
    const auto asked = substitute(time.left, columns);
    Probe nearest{.keys = Rules::keys_for(rows, matches),
                  .order = functions.sort_key({{substitute(time.right, rows.values)}}),
                  .limit = bigint(1)};
    const bool looks_back = !is_less(time.comparison);
    (looks_back ? nearest.upper : nearest.lower) =
        Probe::Bound{only_if(is_not_null(asked), functions.sort_key({{asked}})), is_inclusive(time.comparison)};
    if (looks_back) nearest.direction = duckdb::OrderType::DESCENDING;
    return rules.probe(left, rows, moment, nearest);
}

NodePtr as_of_change(Rules& rules, const NodePtr& node) {
    const auto& op = *node->as<AsOf>();
    const auto& left = node->inputs[0];
    const auto& right = node->inputs[1];
    const auto spans = rules.consolidate(rules.change(right));
    auto matches = mapped(split_sides(concat(op.keys, {op.starts}), left->width()),
                          [](const Compared& key) { return Match{key.left, key.comparison, key.right}; });
    const auto starts = matches.back();
    matches.push_back({starts.value, duckdb::NegateComparisonExpression(starts.comparison),
                       shift(op.until, -static_cast<int64_t>(left->width())), true});
    const auto rows = rules.lookup(spans, left, matches, Moment::Old);
    return union_all(
        {carry_change(rules, node), project(rows, concat(last_columns(rows, left->width()), spans->columns()))});
}

}  // namespace upwell
