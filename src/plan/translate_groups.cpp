// Operators that look at many rows at once: grouping, set operations, windows and limits.
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/error.hpp"
#include "plan/translator.hpp"

namespace upwell {
namespace {

using duckdb::BoundAggregateExpression;
using duckdb::LimitNodeType;
using duckdb::LogicalOperator;

const BoundAggregateExpression& call_of(const Expr& aggregate) { return aggregate->Cast<BoundAggregateExpression>(); }

// `list(x)` over an ordered subquery is in that order.
Expr in_order(const Expr& aggregate, const Orderings& order) {
    const auto& call = call_of(aggregate);
    static const std::set<std::string> sensitive{"list",  "array_agg", "string_agg", "group_concat", "listagg",
                                                 "first", "arbitrary", "last",       "any_value"};
    if (order.empty() || call.order_bys || call.IsDistinct() || !sensitive.contains(call.function.name))
        return aggregate;
    auto copy = call.Copy();
    auto& orders = copy->Cast<BoundAggregateExpression>().order_bys;
    orders = duckdb::make_uniq<duckdb::BoundOrderModifier>();
    orders->orders = order_nodes(order);
    return share(std::move(copy));
}

// DuckDB wraps each subquery in an aggregate that checks its row count. Null unless that needs no state.
NodePtr without_aggregate(const Functions& functions, const NodePtr& input, const Exprs& aggregates) {
    const auto is = [](const Expr& aggregate, std::string_view name) {
        return call_of(aggregate).function.name == name && !call_of(aggregate).filter;
    };
    if (const auto* top = input->as<Top>(); top && top->partition.empty() && top->ties == Top::Ties::Cut &&
                                            aggregates.size() == 1 && is(aggregates[0], "count_star")) {
        const auto count = aggregate(input->inputs[0], {}, aggregates);
        return project(count, {functions.call("least", {count->last(), bigint(static_cast<int64_t>(top->limit))})});
    }
    if (!input->has_one_row) return nullptr;
    Exprs values;
    for (const auto& each : aggregates) {
        if (!is(each, "count_star") && !is(each, "first")) return nullptr;
        values.push_back(is(each, "first") ? share(call_of(each).children[0]->Copy()) : bigint(1));
    }
    return project(input, values);
}

// The groups, with NULL for those that a set leaves out, the aggregates, and the number of the set.
NodePtr group_by_sets(const NodePtr& input, const Exprs& groups, const Exprs& aggregates,
                      const duckdb::vector<duckdb::GroupingSet>& sets) {
    Nodes copies;
    Nodes results;
    for (idx_t number = 0; number < sets.size(); number++) {
        const auto keys = mapped(every_position(groups.size()), [&](idx_t i) {
            return sets[number].contains(i) ? groups[i] : null_of(groups[i]->return_type);
        });
        const auto label = named(bigint(static_cast<int64_t>(number)), "grouping_set");
        if (sets[number].empty()) {
            const auto total = aggregate(input, {}, aggregates);
            results.push_back(project(total, concat(concat(keys, total->columns(0, aggregates.size())), {label})));
        } else {
            copies.push_back(extend(input, concat(keys, {label})));
        }
    }
    if (copies.empty()) return union_all(results);
    const auto rows = union_all(copies);
    const auto grouped = aggregate(rows, rows->columns(input->width(), rows->width()), aggregates);
    const auto count = groups.size();
    results.insert(
        results.begin(),
        project(grouped, concat(concat(grouped->columns(0, count), grouped->columns(count + 1, grouped->width())),
                                {grouped->column(count)})));
    return union_all(results);
}

Expr grouping_mask(const Expr& set_number, const duckdb::unsafe_vector<idx_t>& arguments,
                   const duckdb::vector<duckdb::GroupingSet>& sets) {
    auto result = bigint(0);
    for (idx_t number = 0; number < sets.size(); number++) {
        int64_t mask = 0;
        for (const auto group : arguments) mask = mask * 2 + (sets[number].contains(group) ? 0 : 1);
        const auto is_set = compare(set_number, Comparison::COMPARE_EQUAL, bigint(static_cast<int64_t>(number)));
        if (mask != 0) result = if_else(is_set, bigint(mask), result);
    }
    return result;
}

// Each distinct row, and how often it is in each input. Rows are told apart by the keys, which are over either input.
NodePtr count_both(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& keys) {
    const auto none = null_of(LogicalType::BOOLEAN);
    const auto rows = union_all({extend(left, {named(boolean(true), "in_left"), named(none, "in_right")}),
                                 extend(right, {none, boolean(true)})});
    const auto flags = rows->columns(left->width(), rows->width());
    auto aggregates = mapped(flags, [&](const Expr& flag) { return functions.aggregate("count", {flag}); });
    auto values = left->columns();
    for (idx_t i = 0; i < keys.size(); i++) {
        if (as_column(keys[i])) continue;
        // Under a collation, a row is shown as one of its spellings on the left.
        aggregates.push_back(functions.aggregate("any_value", {only_if(flags[0], values[i])}));
        values[i] = column(keys.size() + aggregates.size() - 1, values[i]->return_type);
    }
    const auto counts = aggregate(rows, keys, aggregates);
    return project(counts, concat(values, counts->columns(keys.size(), keys.size() + flags.size())));
}

NodePtr repeat_rows(const NodePtr& counts, const Expr& times) {
    const auto kept = filter(counts, {compare(times, Comparison::COMPARE_GREATERTHAN, bigint(0))});
    return first_columns(make_node(Repeat{times}, {kept}), counts->width() - 2);
}

NodePtr except_all(const Functions& functions, const NodePtr& left, const NodePtr& right, const Exprs& keys) {
    const auto counts = count_both(functions, left, right, keys);
    return repeat_rows(counts, functions.call("-", counts->columns(left->width(), counts->width())));
}

bool spans_partition(const Expr& function) {
    using enum duckdb::WindowBoundary;
    const auto& call = function->Cast<duckdb::BoundWindowExpression>();
    return call.aggregate && call.orders.empty() && call.exclude_clause == duckdb::WindowExcludeMode::NO_OTHER &&
           call.start == UNBOUNDED_PRECEDING && (call.end == UNBOUNDED_FOLLOWING || call.end == CURRENT_ROW_RANGE);
}

NodePtr with_row_numbers(const NodePtr& rows, const Orderings& order) {
    return make_node(Window{{ranking(duckdb::ExpressionType::WINDOW_ROW_NUMBER, {}, order)}}, {rows});
}

}  // namespace

Scope Translator::grouping(LogicalOperator& op) {
    const auto& grouping = op.Cast<duckdb::LogicalAggregate>();
    auto input = translate(*op.children[0]);
    const auto groups = resolve(input, grouping.groups);
    auto aggregates = resolve(input, op.expressions);
    for (auto& each : aggregates) each = in_order(each, input.order);

    const auto& sets = grouping.grouping_sets;
    const bool is_plain = sets.empty() || (sets.size() == 1 && sets[0].size() == groups.size());
    auto rows = groups.empty() && is_plain ? without_aggregate(functions_, input.node, aggregates) : nullptr;
    if (!rows)
        rows =
            is_plain ? aggregate(input.node, groups, aggregates) : group_by_sets(input.node, groups, aggregates, sets);
    const auto masks = mapped(grouping.grouping_functions, [&](const auto& arguments) {
        return is_plain ? bigint(0) : grouping_mask(rows->last(), arguments, sets);
    });
    return named_scope(op, project(rows, concat(rows->columns(0, groups.size() + aggregates.size()), masks)));
}

Scope Translator::distinct_rows(LogicalOperator& op) {
    const auto& distinct_op = op.Cast<duckdb::LogicalDistinct>();
    auto scope = translate(*op.children[0]);
    scalars_.settle(scope);
    Exprs targets;
    for (const auto& target : resolve(scope, distinct_op.distinct_targets)) intern(targets, target);
    auto with_outputs = targets;
    const auto values = mapped(
        outputs(scope, op), [&](const Expr& value) { return column(intern(with_outputs, value), value->return_type); });
    if (with_outputs.size() == targets.size()) return named_scope(op, project(distinct(scope.node, targets), values));

    const auto order = distinct_op.order_by ? resolve(scope, distinct_op.order_by->orders) : scope.order;
    scope.node = make_node(Top{targets, order, 1}, {scope.node});
    scope.order.clear();
    return scope;
}

Scope Translator::union_of(LogicalOperator& op) {
    auto scopes = mapped(op.children, [&](const auto& child) { return translate(*child); });
    const bool is_all = op.Cast<duckdb::LogicalSetOperation>().setop_all;
    const bool keeps_parent = is_all && std::ranges::all_of(scopes, [&](const Scope& scope) {
                                  return types_of(scope.parent) == types_of(scopes[0].parent);
                              });
    Nodes inputs;
    for (size_t i = 0; i < scopes.size(); i++) {
        auto values = outputs(scopes[i], *op.children[i]);
        for (idx_t at = 0; at < values.size(); at++) values[at] = cast(values[at], op.types[at]);
        inputs.push_back(project(scopes[i].node, concat(values, keeps_parent ? scopes[i].parent : Exprs{})));
    }
    const auto rows = union_all(inputs);
    auto scope = named_scope(op, is_all ? rows : distinct(rows, rows->columns()));
    scope.parent = rows->columns(op.types.size(), rows->width());
    return scope;
}

Scope Translator::set_operation(LogicalOperator& op) {
    const auto left = rows_of(*op.children[0]);
    const auto right = rows_of(*op.children[1]);
    const bool is_except = op.type == duckdb::LogicalOperatorType::LOGICAL_EXCEPT;
    const bool is_all = op.Cast<duckdb::LogicalSetOperation>().setop_all;
    // DuckDB drops a projection of plain columns, and any COLLATE on them with it. A view gives what its query gives.
    const bool keeps_collations = std::ranges::any_of(op.children[0]->expressions, [](const OwnedExpr& value) {
        return value->GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF;
    });
    const auto keys = mapped(every_position(left->width()), [&](idx_t i) {
        auto key = left->column(i)->Copy();
        duckdb::ExpressionBinder::PushCollation(context_, key, keeps_collations ? op.types[i] : left->fields[i].type);
        return share(std::move(key));
    });
    if (is_all && is_except) return named_scope(op, except_all(functions_, left, right, keys));
    const auto counts = count_both(functions_, left, right, keys);
    const auto sides = counts->columns(left->width(), counts->width());
    if (is_all) return named_scope(op, repeat_rows(counts, functions_.call("least", sides)));
    const auto on_right = is_except ? Comparison::COMPARE_EQUAL : Comparison::COMPARE_GREATERTHAN;
    return named_scope(op, filter(counts, {compare(sides[0], Comparison::COMPARE_GREATERTHAN, bigint(0)),
                                           compare(sides[1], on_right, bigint(0))}));
}

Scope Translator::windows(LogicalOperator& op) {
    auto scope = translate(*op.children[0]);
    struct Group {
        std::string layout;
        Exprs functions;
        duckdb::vector<duckdb::ColumnBinding> bindings;
    };
    std::vector<Group> groups;
    for (idx_t i = 0; i < op.expressions.size(); i++) {
        auto function = resolve(scope, *op.expressions[i])->Copy();
        auto& call = function->Cast<duckdb::BoundWindowExpression>();
        const auto type = call.GetExpressionType();
        const bool follows_input = type == duckdb::ExpressionType::WINDOW_ROW_NUMBER ||
                                   type == duckdb::ExpressionType::WINDOW_LAG ||
                                   type == duckdb::ExpressionType::WINDOW_LEAD;
        if (call.orders.empty() && (follows_input || call.end == duckdb::WindowBoundary::CURRENT_ROW_ROWS)) {
            call.orders = order_nodes(scope.order);
        }
        const auto layout = signature(
            *ranking(duckdb::ExpressionType::WINDOW_ROW_NUMBER, shared(call.partitions), orderings_of(call.orders)));
        auto group = std::ranges::find(groups, layout, &Group::layout);
        if (group == groups.end()) group = groups.insert(groups.end(), {layout});
        group->functions.push_back(share(std::move(function)));
        group->bindings.emplace_back(op.Cast<duckdb::LogicalWindow>().window_index, i);
    }
    const auto input = scope.node;
    for (const auto& group : groups) {
        if (!std::ranges::all_of(group.functions, spans_partition)) {
            scope.node = make_node(Window{group.functions}, {scope.node});
            scope.name(group.bindings, scope.node->width() - group.functions.size());
            continue;
        }
        // As a join, a filter on the result becomes its condition, and a total that stays the same moves no row.
        const auto partition = shared(group.functions[0]->Cast<duckdb::BoundWindowExpression>().partitions);
        const auto totals =
            aggregate(input, partition, mapped(group.functions, [&](const Expr& function) {
                          return in_order(without_window(function->Cast<duckdb::BoundWindowExpression>()), scope.order);
                      }));
        if (partition.empty()) {
            const auto values = scalars_.add(totals);
            for (size_t i = 0; i < values.size(); i++) scope.values[group.bindings[i]] = values[i];
        } else {
            scope.node =
                flat_join({scope.node, totals}, same_values(partition, totals->columns(), scope.node->width()));
            scope.name(group.bindings, scope.node->width() - group.functions.size());
        }
    }
    return scope;
}

Scope Translator::limit(LogicalOperator& op) {
    const auto& limit = op.Cast<duckdb::LogicalLimit>().limit_val;
    const auto& offset = op.Cast<duckdb::LogicalLimit>().offset_val;
    auto scope = translate(*op.children[0]);
    const auto is_fixed = [](const duckdb::BoundLimitNode& count) {
        return count.Type() == LimitNodeType::UNSET || count.Type() == LimitNodeType::CONSTANT_VALUE;
    };
    if (is_fixed(limit) && is_fixed(offset)) {
        const auto skipped = offset.Type() == LimitNodeType::UNSET ? 0 : offset.GetConstantValue();
        const auto top = [&](idx_t count) {
            return count == 0 ? no_rows(scope.node->fields) : make_node(Top{{}, scope.order, count}, {scope.node});
        };
        // DuckDB spells LIMIT NULL as the largest count.
        if (limit.Type() == LimitNodeType::UNSET || limit.GetConstantValue() >= idx_t{1} << 62) {
            if (skipped > 0) scope.node = except_all(functions_, scope.node, top(skipped), scope.node->columns());
            return scope;
        }
        scope.node = top(limit.GetConstantValue() + skipped);
        if (skipped == 0) return scope;
        const auto numbered = with_row_numbers(scope.node, scope.order);
        scope.node =
            filter(numbered,
                   {compare(numbered->last(), Comparison::COMPARE_GREATERTHAN, bigint(static_cast<int64_t>(skipped)))});
        return scope;
    }

    const auto count_of = [&](const duckdb::BoundLimitNode& count) -> Expr {
        const auto rows_in = [&](const Expr& percent) {
            const auto total = scalars_.add(aggregate(scope.node, {}, {functions_.aggregate("count_star", {})}))[0];
            const auto share = functions_.call("/", {cast(percent, LogicalType::DOUBLE), constant(100.0)});
            return cast(functions_.call("floor", {functions_.call("*", {share, cast(total, LogicalType::DOUBLE)})}),
                        LogicalType::BIGINT);
        };
        switch (count.Type()) {
            case LimitNodeType::CONSTANT_VALUE: return bigint(static_cast<int64_t>(count.GetConstantValue()));
            case LimitNodeType::CONSTANT_PERCENTAGE: return rows_in(constant(count.GetConstantPercentage()));
            case LimitNodeType::EXPRESSION_VALUE:
                return cast(scope.bind(count.GetValueExpression()), LogicalType::BIGINT);
            case LimitNodeType::EXPRESSION_PERCENTAGE: return rows_in(scope.bind(count.GetPercentageExpression()));
            default: return null_of(LogicalType::BIGINT);
        }
    };
    const auto skipped = coalesce(count_of(offset), bigint(0));
    const auto last = coalesce(functions_.call("+", {count_of(limit), skipped}), bigint(INT64_MAX));
    scope.node = with_row_numbers(scope.node, scope.order);
    const auto number = scope.node->last();
    keep_rows(scope, {compare(number, Comparison::COMPARE_GREATERTHAN, skipped),
                      compare(number, Comparison::COMPARE_LESSTHANOREQUALTO, last)});
    return scope;
}

}  // namespace upwell
