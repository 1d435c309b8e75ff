// Window functions.
//
//   change = f(the stored rows around the change + the change)  −  the stored results, within the spans to redo
//
// State: the input with its results, in an ordered index. Cost: a function with a bounded frame redoes the rows whose
// frames hold a change. A rank or a running total redoes the rows after the change, starting from the stored total
// before it, so appending costs only the new rows. Any other function redoes the partition. Ties are cut by a hash of
// the row, the same in every run. An aggregate over a whole partition never gets here: it is a join with that
// aggregate.
#include <duckdb/planner/expression/list.hpp>

#include "incremental/accumulators.hpp"
#include "incremental/prepare.hpp"
#include "incremental/window_spans.hpp"
#include "plan/keys.hpp"

namespace upwell {
namespace {

using duckdb::BoundWindowExpression;
using duckdb::ExpressionType;

const BoundWindowExpression& call_of(const Expr& function) { return function->Cast<BoundWindowExpression>(); }

// One stored result.
struct Output {
    Expr function;
    // Over the function's result.
    Expr value;
    // For a running total: its value from that of the later rows alone, and the outputs of the row before them.
    std::function<Expr(const Functions&, const Expr& later, const Exprs& before)> carry;
};

// Turns the query's functions into outputs, and into results over the outputs.
class Outputs {
public:
    Outputs(const Functions& functions, WindowLayout& layout, Orderings total_order)
        : functions_(functions), layout_(layout), total_order_(std::move(total_order)) {}

    const std::vector<Output>& list() const { return list_; }

    Expr add(const Expr& function) {
        const auto& call = call_of(function);
        const auto type = call.GetExpressionType();
        if (call.arg_orders.empty() && type == ExpressionType::WINDOW_ROW_NUMBER) return row_number();
        if (call.arg_orders.empty() && type == ExpressionType::WINDOW_RANK)
            return counter(function, as_column(row_number()));
        if (call.arg_orders.empty() && type == ExpressionType::WINDOW_RANK_DENSE)
            return counter(function, std::nullopt);
        if (auto result = accumulated(call)) return result;
        if (type == ExpressionType::WINDOW_FIRST_VALUE && is_running(call)) {
            const auto number = as_column(row_number()).value();
            const auto own = call.ignore_nulls ? list_.size() : number;
            return store(
                {function, nullptr, [own, at = list_.size()](const Functions&, const Expr& later, const Exprs& before) {
                     return if_else(is_null(before[own]), later, before[at]);
                 }});
        }
        layout_.reach.add(call);
        // DuckDB sorts once for all the functions of a node, so this settles their ties too.
        if (sees_peers(call) && call.GetExpressionType() != ExpressionType::WINDOW_FILL) wants_total_order_ = true;
        return store({function});
    }

    Expr row_number() {
        if (!row_number_)
            row_number_ =
                counter(ranking(ExpressionType::WINDOW_ROW_NUMBER, layout_.partition, total_order_), std::nullopt);
        return row_number_;
    }

    // The functions to compute: the outputs, then any that only fix the order.
    Exprs functions() const {
        auto all = mapped(list_, [](const Output& output) { return output.function; });
        if (wants_total_order_ && !row_number_)
            all.push_back(ranking(ExpressionType::WINDOW_ROW_NUMBER, layout_.partition, total_order_));
        return all;
    }

private:
    Expr store(Output output) {
        auto copy = output.function->Copy();
        auto& call = copy->Cast<BoundWindowExpression>();
        if (!sees_peers(call)) call.orders = order_nodes(total_order_);
        output.function = share(std::move(copy));
        if (!output.value) output.value = column(0, output.function->return_type);
        layout_.carries_total |= output.carry != nullptr;
        list_.push_back(std::move(output));
        return column(list_.size() - 1, list_.back().value->return_type);
    }

    // It goes on from another output of the row before, or from its own.
    Expr counter(const Expr& function, std::optional<idx_t> from) {
        return store(
            {function, nullptr,
             [at = from.value_or(list_.size())](const Functions& functions, const Expr& later, const Exprs& before) {
                 return functions.call("+", {coalesce(before[at], bigint(0)), later});
             }});
    }

    // Through accumulators, sums of floats are exact and running totals can be carried on.
    Expr accumulated(const BoundWindowExpression& call) {
        if (!call.aggregate || call.distinct) return nullptr;
        Accumulators accumulators(functions_);
        const auto result = accumulators.add(without_window(call)->Cast<duckdb::BoundAggregateExpression>());
        const auto& name = call.aggregate->name;
        const bool picks_row = result && accumulators.list()[0].kind == Accumulator::Kind::First;
        if (!result || (picks_row && name != "min" && name != "max" && !name.starts_with("bool_"))) return nullptr;
        if (!is_running(call)) layout_.reach.add(call);
        return substitute(result, mapped(accumulators.list(), [&](const Accumulator& accumulator) {
                              const auto aggregate = accumulator.of_rows(functions_);
                              auto function = running(aggregate, layout_.partition, layout_.order)->Copy();
                              auto& framed = function->Cast<BoundWindowExpression>();
                              framed.start = call.start;
                              framed.end = call.end;
                              framed.start_expr = call.start_expr ? call.start_expr->Copy() : nullptr;
                              framed.end_expr = call.end_expr ? call.end_expr->Copy() : nullptr;
                              framed.exclude_clause = call.exclude_clause;
                              Output output{share(std::move(function)),
                                            accumulator.settle(functions_, column(0, aggregate->return_type))};
                              if (is_running(call)) {
                                  output.carry = [accumulator, at = list_.size()](const Functions& functions,
                                                                                  const Expr& later,
                                                                                  const Exprs& before) {
                                      return accumulator.combine(functions, before[at], later);
                                  };
                              }
                              return store(std::move(output));
                          }));
    }

    const Functions& functions_;
    WindowLayout& layout_;
    Orderings total_order_;
    std::vector<Output> list_;
    Expr row_number_;
    bool wants_total_order_ = false;
};

class WindowRule : public StateRule {
public:
    WindowRule(NodePtr input, WindowLayout layout, std::vector<Output> outputs, Exprs functions)
        : input_(std::move(input)),
          layout_(std::move(layout)),
          outputs_(std::move(outputs)),
          functions_(std::move(functions)) {}

    std::string summary() const override {
        if (layout_.is_whole()) return "each partition that changes is redone";
        if (layout_.reach.back.is_unbounded)
            return "the rows after a change are redone from the start of their partition";
        return layout_.carries_total ? "the rows after a change are redone, from the total before it"
                                     : "the rows whose frames hold a change are redone";
    }

    // The rows, which start with the input's columns, and then the outputs.
    NodePtr compute(const NodePtr& rows) const {
        const auto computed = make_node(Window{functions_}, {rows});
        auto values = rows->columns();
        for (const auto& output : outputs_) {
            values.push_back(named(substitute(output.value, {computed->column(values.size())}),
                                   computed->fields[values.size()].name));
        }
        return project(computed, values);
    }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        auto change = rules.consolidate(rules.change(input_));
        if (change->is<NoRows>()) return no_rows(concat(stored->fields, {change->fields.back()}));
        const auto state = rules.as_stored_rows(stored).value();
        const auto width = input_->width();
        NodePtr spans;
        NodePtr read;
        auto is_redone = boolean(true);
        if (layout_.is_whole()) {
            spans = distinct(change, layout_.partition);
            if (layout_.partition.empty())
                spans = make_node(Note{"a window function over the whole result redoes all its rows"}, {spans});
            read = rules.probe(spans, state, Moment::Old,
                               {.keys = Rules::keys_for(state, same_keys(layout_.partition, spans))});
        } else {
            spans = window_spans(rules, layout_, state, change);
            auto probe = partition_probe(layout_, state, spans);
            probe.lower = {at(spans, kFirstRead)};
            probe.upper = {at(spans, kLastRead)};
            read = rules.probe(spans, state, Moment::Old, probe);
            const auto key = shift(rules.functions().sort_key(layout_.order), static_cast<int64_t>(spans->width()));
            is_redone = all_of({compare(key, Comparison::COMPARE_GREATERTHANOREQUALTO, at(spans, kFirstRedone)),
                                compare(key, Comparison::COMPARE_LESSTHANOREQUALTO, at(spans, kLastRedone))});
        }
        const auto before = project(read, concat(last_columns(read, stored->width()), {named(is_redone, "is_redone")}));
        const auto counted = rules.consolidate(
            union_all({weighted(before, concat(input_->columns(), {before->last()}), 1),
                       project(change, concat(input_->columns(), {boolean(true), weight_of(change)}))}));
        const auto lost_row =
            rules.functions().failure("a row that left a window's input is not in its state", LogicalType::BIGINT);
        const auto copies =
            if_else(compare(weight_of(counted), Comparison::COMPARE_LESSTHAN, bigint(0)), lost_row, weight_of(counted));
        const auto computed = compute(first_columns(make_node(Repeat{copies}, {counted}), width + 1));
        auto now = project(filter(computed, {computed->column(width)}),
                           concat(input_->columns(), last_columns(computed, outputs_.size())));
        if (layout_.carries_total && !layout_.is_whole()) now = carry_totals(rules, state, spans, now);
        return rules.difference(now, first_columns(filter(before, {before->last()}), stored->width()));
    }

private:
    Expr at(const NodePtr& spans, SpanColumn which) const { return spans->column(layout_.partition.size() + which); }

    NodePtr carry_totals(Rules& rules, const StoredRows& state, const NodePtr& spans, const NodePtr& later) const {
        auto probe = partition_probe(layout_, state, spans);
        probe.upper = {at(spans, kFirstRead), false};
        probe.direction = duckdb::OrderType::DESCENDING;
        probe.limit = bigint(1);
        probe.output = Probe::Output::MatchesOrNulls;
        const auto seeds = rules.probe(spans, state, Moment::Old, probe);
        const auto rows = join({later, seeds}, same_values(layout_.partition, seeds->columns(), later->width()));
        const auto before = rows->columns(rows->width() - 1 - outputs_.size(), rows->width() - 1);
        auto values = input_->columns();
        for (const auto& output : outputs_) {
            const auto own = later->column(values.size());
            values.push_back(output.carry ? cast(output.carry(rules.functions(), own, before), own->return_type) : own);
        }
        return project(rows, values);
    }

    NodePtr input_;
    WindowLayout layout_;
    std::vector<Output> outputs_;
    Exprs functions_;
};

}  // namespace

NodePtr Preparer::window(const Node& node) {
    const auto& calls = node.as<Window>()->functions;
    const auto input = prepare(node.inputs[0]);
    const auto width = input->width();
    WindowLayout layout{shared(call_of(calls[0]).partitions), orderings_of(call_of(calls[0]).orders)};
    Outputs outputs(functions_, layout, concat(layout.order, {functions_.tie_break(input->columns())}));
    const auto moved = [&](const Expr& value) { return shift(value, static_cast<int64_t>(width)); };
    const auto results = mapped(calls, [&](const Expr& each) { return moved(outputs.add(each)); });
    // The last of several rows that tie holds the total to go on from.
    const bool has_seeds = layout.carries_total && !layout.is_whole();
    layout.stored_order =
        functions_.sort_key(has_seeds ? concat(layout.order, {{moved(outputs.row_number())}}) : layout.order);
    const auto rule = std::make_shared<WindowRule>(input, layout, outputs.list(), outputs.functions());
    const auto state = store({rule->compute(input)}, infer_key(input), rule);
    return project(state, concat(input->columns(), results));
}

}  // namespace upwell
