#include "plan/matching.hpp"

#include "base/error.hpp"
#include "plan/keys.hpp"

namespace upwell {
namespace {

constexpr auto kManyRows =
    "More than one row returned by a subquery used as an expression - scalar subqueries can only return a single row.";

// Each side is over its own input.
struct SortedConditions {
    Exprs left_only;
    Exprs right_only;
    std::vector<Compared> keys;
    std::vector<Compared> inequalities;
    size_t others = 0;
    // The keys, the inequalities and the others, over both inputs.
    Exprs mixed;

    SortedConditions(const Exprs& conditions, idx_t left_width) {
        const auto offset = -static_cast<int64_t>(left_width);
        const auto is_right = [&](const Expr& expr) { return uses_only(expr, left_width, SIZE_MAX); };
        for (const auto& condition : conjuncts(conditions)) {
            if (const auto used = columns_of(*condition); used.empty() || *used.rbegin() < left_width) {
                left_only.push_back(condition);
                continue;
            }
            if (is_right(condition)) {
                right_only.push_back(shift(condition, offset));
                continue;
            }
            mixed.push_back(condition);
            auto sides = as_comparison(*condition);
            if (sides && is_right(sides->left)) sides = sides->flipped();
            if (!sides || !uses_only(sides->left, 0, left_width) || !is_right(sides->right) ||
                sides->comparison == Comparison::COMPARE_DISTINCT_FROM) {
                others++;
                continue;
            }
            sides->right = shift(sides->right, offset);
            (is_equality(sides->comparison) ? keys : inequalities).push_back(*sides);
        }
    }
};

Exprs right_sides(const std::vector<Compared>& keys) {
    return mapped(keys, [](const Compared& key) { return key.right; });
}

// The keys with these right sides instead, as conditions over both inputs.
Exprs joined_keys(const std::vector<Compared>& keys, const Exprs& right, idx_t left_width) {
    Exprs conditions;
    for (idx_t i = 0; i < keys.size(); i++) {
        conditions.push_back(
            compare(keys[i].left, keys[i].comparison, shift(right[i], static_cast<int64_t>(left_width))));
    }
    return conditions;
}

NodePtr with_result(const NodePtr& node, idx_t left_width, const Expr& result) {
    return project(node, concat(node->columns(0, left_width), {named(result, "exists")}));
}

// As joins that drop the extreme, a move of it reads only the rows that it passes.
NodePtr split_by_extreme(const Functions& functions, const NodePtr& left, const NodePtr& right,
                         const SortedConditions& sorted) {
    const auto& test = sorted.inequalities[0];
    const auto extremes = aggregate(push_filter(right, {is_not_null(test.right)}), right_sides(sorted.keys),
                                    {functions.aggregate(is_less(test.comparison) ? "max" : "min", {test.right})});
    const auto keys = joined_keys(sorted.keys, extremes->columns(), left->width());
    const auto side = [&](Comparison comparison, bool has_match) {
        const auto condition = compare(test.left, comparison, columns_after(*left, *extremes).back());
        return with_result(flat_join({left, extremes}, concat(keys, {condition})), left->width(), boolean(has_match));
    };
    const auto others = unmatched(functions, left, extremes, concat(keys, {is_not_null(test.left)}));
    return union_all({side(test.comparison, true), side(duckdb::NegateComparisonExpression(test.comparison), false),
                      extend(others, {boolean(false)})});
}

// Some right value is below x exactly if the least is.
NodePtr match_extremes(const Functions& functions, const NodePtr& left, const NodePtr& right,
                       const SortedConditions& sorted) {
    const auto& test = sorted.inequalities[0];
    if (!sorted.keys.empty() && is_range(test.comparison)) return split_by_extreme(functions, left, right, sorted);
    const auto comparisons = test.comparison == Comparison::COMPARE_NOTEQUAL
                                 ? std::vector{Comparison::COMPARE_LESSTHAN, Comparison::COMPARE_GREATERTHAN}
                                 : std::vector{test.comparison};
    const auto extremes = aggregate(right, right_sides(sorted.keys), mapped(comparisons, [&](Comparison comparison) {
                                        return functions.aggregate(is_less(comparison) ? "max" : "min", {test.right});
                                    }));
    const auto count = sorted.keys.size();
    auto rows =
        count == 0 ? left : left_join(left, extremes, joined_keys(sorted.keys, extremes->columns(), left->width()));
    Exprs results;
    for (idx_t i = 0; i < comparisons.size(); i++) {
        if (count == 0) rows = threshold(rows, test.left, comparisons[i], project(extremes, {extremes->column(i)}));
        results.push_back(count == 0 ? rows->last()
                                     : compare(test.left, comparisons[i], rows->column(left->width() + count + i)));
    }
    return with_result(rows, left->width(), coalesce(any_of(results), boolean(false)));
}

// The distinct left values that the conditions use, joined to the right rows. What is left to ask is an equality.
struct ValuePairs {
    Exprs keys;
    NodePtr rows;

    ValuePairs(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions) {
        Exprs moved(left->width());
        for (const auto position : columns_of(*all_of(conditions))) {
            if (position >= left->width()) break;
            moved[position] = column(keys.size(), left->fields[position].type);
            keys.push_back(left->column(position));
        }
        keys = functions.identity(keys);
        const auto values = distinct(left, keys);
        rows = join({values, right}, substitute(conditions, concat(moved, columns_after(*values, *right))));
    }
};

NodePtr match_by_values(const Functions& functions, const NodePtr& left, const NodePtr& right,
                        const Exprs& conditions) {
    const ValuePairs pairs(functions, left, right, conditions);
    const auto matched = first_columns(pairs.rows, pairs.keys.size());
    return make_node(Exists{same_values(pairs.keys, matched->columns(), left->width())}, {left, matched});
}

// With further conditions, the nearest row differs from one left row to the next, so right rows have no spans.
NodePtr nearest_by_values(const Functions& functions, duckdb::JoinType type, const NodePtr& left, const NodePtr& right,
                          const Exprs& conditions, const Ordering& earliest_first) {
    const ValuePairs pairs(functions, left, right, conditions);
    const auto count = pairs.keys.size();
    const Ordering order{shift(earliest_first.value, static_cast<int64_t>(count)), earliest_first.reversed().direction};
    const auto nearest = make_node(Top{pairs.rows->columns(0, count), {order}, 1}, {pairs.rows});
    const auto same_left = same_values(pairs.keys, nearest->columns(), left->width());
    const auto rows =
        type == duckdb::JoinType::LEFT ? left_join(left, nearest, same_left) : flat_join({left, nearest}, same_left);
    return project(rows, concat(left->columns(), rows->columns(left->width() + count, rows->width())));
}

// Turns conditions over (left, right) into conditions over (right, left).
Exprs swap_sides(const Exprs& conditions, const Node& left, const Node& right) {
    return substitute(conditions, concat(columns_after(right, left), right.columns()));
}

}  // namespace

NodePtr has_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions) {
    const SortedConditions sorted(conditions, left->width());
    const auto candidates = push_filter(right, sorted.right_only);
    if (candidates->is<NoRows>()) return extend(left, {boolean(false)});
    NodePtr rows;
    if (sorted.others == 0 && sorted.inequalities.empty()) {
        rows = make_node(Exists{joined_keys(sorted.keys, right_sides(sorted.keys), left->width())}, {left, candidates});
    } else if (sorted.others == 0 && sorted.inequalities.size() == 1) {
        rows = match_extremes(functions, left, candidates, sorted);
    } else {
        rows = match_by_values(functions, left, candidates, sorted.mixed);
    }
    if (sorted.left_only.empty()) return rows;
    return with_result(rows, left->width(), coalesce(all_of(concat({rows->last()}, sorted.left_only)), boolean(false)));
}

NodePtr has_direct_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions,
                         const NodePtr& values) {
    const auto& core = right->is<Project>() ? right->inputs[0] : right;
    if (!core->is<Join>() || core->inputs.size() != 2) return nullptr;
    auto tests = core->as<Join>()->conditions;
    Nodes others;
    Exprs moved;
    idx_t width = left->width();
    for (const auto& input : core->inputs) {
        if ((input->is<Filter>() ? input->inputs[0] : input) == values) {
            const auto here = [&](const Expr& test) { return shift(test, static_cast<int64_t>(moved.size())); };
            if (input != values) tests = concat(tests, mapped(input->as<Filter>()->conditions, here));
            moved = concat(moved, values->as<Aggregate>()->groups);
            continue;
        }
        for (const auto& field : input->fields) moved.push_back(column(width++, field.type));
        others.push_back(input);
    }
    if (others.size() != 1) return nullptr;
    const auto outputs = core == right ? moved : substitute(right->as<Project>()->values, moved);
    tests = concat(substitute(tests, moved), substitute(conditions, concat(left->columns(), outputs)));
    std::erase_if(tests, [](const Expr& test) {
        const auto sides = as_comparison(*test);
        return sides && sides->comparison == Comparison::COMPARE_NOT_DISTINCT_FROM && same(sides->left, sides->right);
    });
    const SortedConditions sorted(tests, left->width());
    const bool needs_values = sorted.others > 0 || sorted.inequalities.size() > 1 ||
                              (sorted.inequalities.size() == 1 && !is_range(sorted.inequalities[0].comparison));
    return needs_values ? nullptr : has_match(functions, left, others[0], tests);
}

NodePtr unmatched(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions) {
    const auto marked = has_match(functions, left, right, conditions);
    return first_columns(filter(marked, {negation(marked->last())}), left->width());
}

NodePtr unmatched_right(const Functions& functions, const NodePtr& left, const NodePtr& right,
                        const Exprs& conditions) {
    return project(unmatched(functions, right, left, swap_sides(conditions, *left, *right)),
                   concat(nulls_like(*left), right->columns()));
}

NodePtr any_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions) {
    Exprs correlation;
    Exprs left_is_null;
    Exprs right_is_null;
    for (const auto& condition : conditions) {
        const auto sides = as_comparison(*condition).value();
        if (sides.comparison == Comparison::COMPARE_NOT_DISTINCT_FROM) {
            correlation.push_back(condition);
        } else {
            left_is_null.push_back(is_null(sides.left));
            right_is_null.push_back(is_null(sides.right));
        }
    }
    auto rows = has_match(functions, left, right, conditions);
    if (left_is_null.empty()) return rows;
    // A left row with a NULL asks whether there is any right row. The flag is a key, so that others are not disturbed.
    const auto flagged = extend(right, {boolean(true)});
    const auto asks = compare(any_of(left_is_null), Comparison::COMPARE_EQUAL,
                              column(left->width() + right->width(), LogicalType::BOOLEAN));
    for (const auto& [question, candidates] : {std::pair{any_of(right_is_null), right}, std::pair{asks, flagged}}) {
        const auto moved = concat(left->columns(), columns_after(*rows, *candidates));
        rows = has_match(functions, rows, candidates, substitute(concat(correlation, {question}), moved));
    }
    const auto found = rows->columns(left->width(), rows->width());
    return with_result(
        rows, left->width(),
        if_else(found[0], boolean(true), only_if(negation(any_of({found[1], found[2]})), boolean(false))));
}

NodePtr single_match(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& conditions,
                     ManyRows many_rows) {
    const auto keys = split_sides(conditions, left->width());
    const auto groups = right_sides(keys);
    if (is_unique_on(right, groups)) return left_join(left, right, conditions);
    auto aggregates =
        mapped(right->columns(), [&](const Expr& value) { return functions.aggregate("first", {value}); });
    aggregates.push_back(functions.aggregate("count_star", {}));
    const auto firsts = aggregate(right, groups, aggregates);
    const auto rows = left_join(left, firsts, joined_keys(keys, firsts->columns(), left->width()));
    const auto is_many = compare(rows->last(), Comparison::COMPARE_GREATERTHAN, bigint(1));
    auto values = left->columns();
    for (const auto& value : rows->columns(left->width() + keys.size(), rows->width() - 1)) {
        const auto checked = if_else(is_many, functions.failure(kManyRows, value->return_type), value);
        values.push_back(many_rows == ManyRows::Fail ? checked : value);
    }
    return project(rows, values);
}

NodePtr as_of_join(const Functions& functions, duckdb::JoinType type, const NodePtr& left, const NodePtr& right,
                   const Exprs& conditions, const Exprs& further) {
    using duckdb::JoinType;
    auto keys = split_sides(conditions, left->width());
    const auto found = std::ranges::find_if(keys, [](const Compared& key) { return is_range(key.comparison); });
    ensure(found != keys.end(), "an ASOF join has no inequality");
    const auto time = std::move(*found);
    keys.erase(found);

    const bool looks_back = !is_less(time.comparison);
    const Ordering order{time.right, looks_back ? duckdb::OrderType::ASCENDING : duckdb::OrderType::DESCENDING};
    if (!further.empty()) return nearest_by_values(functions, type, left, right, concat(conditions, further), order);

    const auto timed = make_node(
        Window{{named(neighbour(duckdb::ExpressionType::WINDOW_LEAD, time.right, right_sides(keys), {order}), "next")}},
        {right});
    // Of rows with one time, only the last has a span.
    const Exprs has_span{is_not_null(time.right),
                         compare(time.right, Comparison::COMPARE_DISTINCT_FROM, timed->last())};
    const auto until = columns_after(*left, *timed).back();
    const AsOf op{joined_keys(keys, right_sides(keys), left->width()),
                  joined_keys({time}, {time.right}, left->width())[0], until};
    const auto width = left->width() + right->width();
    Nodes parts{first_columns(make_node(op, {filter(left, {is_not_null(time.left)}), filter(timed, has_span)}), width)};
    if (type == JoinType::LEFT || type == JoinType::OUTER) {
        parts.push_back(extend(unmatched(functions, left, right, conditions), nulls_like(*right)));
    }
    if (type == JoinType::RIGHT || type == JoinType::OUTER) {
        const auto in_span = any_of({is_null(until), negation(compare(time.left, time.comparison, until))});
        parts.push_back(first_columns(unmatched_right(functions, left, timed, concat(conditions, {in_span})), width));
    }
    return union_all(parts);
}

NodePtr threshold(const NodePtr& left, const Expr& value, Comparison comparison, const NodePtr& scalar) {
    return make_node(Threshold{compare(value, comparison, columns_after(*left, *scalar).at(0))}, {left, scalar});
}

}  // namespace upwell
