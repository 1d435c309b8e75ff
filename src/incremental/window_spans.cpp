#include "incremental/window_spans.hpp"

#include <duckdb/planner/expression/bound_window_expression.hpp>

namespace upwell {
namespace {

enum class Towards : uint8_t { Start, End };

// A place in a partition: a sort key, and the value of the first sort column there.
struct Place {
    Expr key;
    Expr value;
};

// Moves places by a reach. The old rows serve: between a row and the change nearest to it, old and new are the same.
class Walker {
public:
    Walker(Rules& rules, const WindowLayout& layout, const StoredRows& state, NodePtr rows)
        : rules_(rules), layout_(layout), state_(state), rows_(std::move(rows)) {}

    const NodePtr& rows() const { return rows_; }

    Place move(Place place, const Reach& reach, Towards towards) {
        const auto end = towards == Towards::Start ? lowest_key() : highest_key();
        if (reach.is_unbounded) return {end, null_of(place.value->return_type)};
        for (const auto& step : reach.rows) place = over_rows(place, step, towards, end);
        for (const auto& distance : reach.distances) place = over_distance(place, distance, towards, end);
        return place;
    }

private:
    Place over_rows(const Place& from, const Reach::Rows& step, Towards towards, const Expr& end) {
        auto probe = partition_probe(layout_, state_, rows_);
        if (step.only) probe.only = {substitute(step.only, state_.values)};
        (towards == Towards::Start ? probe.upper : probe.lower) = {from.key, false};
        if (towards == Towards::Start) probe.direction = duckdb::OrderType::DESCENDING;
        probe.skip = step.count - 1;
        probe.limit = bigint(1);
        probe.output = Probe::Output::MatchesOrNulls;
        auto wanted = state_;
        wanted.values = substitute({rules_.functions().sort_key(layout_.order), layout_.order[0].value}, state_.values);
        const auto first = rows_->width();
        rows_ = rules_.probe(rows_, wanted, Moment::Old, probe);
        return {coalesce(rows_->column(first), end), rows_->column(first + 1)};
    }

    Place over_distance(const Place& from, const Expr& distance, Towards towards, const Expr& end) {
        const auto& functions = rules_.functions();
        auto ordering = layout_.order[0];
        const auto& type = from.value->return_type;
        const bool falls = (towards == Towards::Start) == (ordering.direction == duckdb::OrderType::ASCENDING);
        // Adding a month, a local day or a float does not quite undo taking it away. Going twice as far covers that.
        const bool is_exact = type.IsIntegral() || type.id() == duckdb::LogicalTypeId::DECIMAL;
        ordering.value = from.value;
        for (int i = 0; i < (is_exact ? 1 : 2); i++) {
            ordering.value = functions.convert(functions.call(falls ? "-" : "+", {ordering.value, distance}), type);
        }
        rows_ = extend(rows_, {or_null(ordering.value)});
        ordering.value = rows_->last();
        const auto moved = if_else(is_null(ordering.value), end, functions.sort_key({ordering}));
        rows_ = extend(rows_, {if_else(is_null(from.value), from.key, moved)});
        return {rows_->last(), ordering.value};
    }

    Rules& rules_;
    const WindowLayout& layout_;
    const StoredRows& state_;
    NodePtr rows_;
};

// Spans whose rows to read overlap become one.
NodePtr merge_overlaps(const Functions& functions, const WindowLayout& layout, const NodePtr& spans) {
    const auto keys = layout.partition.size();
    const auto partition = spans->columns(0, keys);
    const auto at = [&](SpanColumn which) { return spans->column(keys + which); };
    const Orderings order{{at(kFirstRead)}, {at(kLastRead)}};
    auto furthest = running(functions.aggregate("max", {at(kLastRead)}), partition, order)->Copy();
    auto& frame = furthest->Cast<duckdb::BoundWindowExpression>();
    frame.end = duckdb::WindowBoundary::EXPR_PRECEDING_ROWS;
    frame.end_expr = bigint(1)->Copy();
    // Counting rows, a later span never ends sooner. A long frame of BLOBs costs DuckDB microseconds a row.
    if (layout.reach.back.distances.empty() && layout.reach.ahead.distances.empty()) {
        frame.start = frame.end;
        frame.start_expr = frame.end_expr->Copy();
    }
    const auto with_furthest = make_node(Window{{share(std::move(furthest))}}, {spans});

    const auto opens =
        coalesce(compare(at(kFirstRead), Comparison::COMPARE_GREATERTHAN, with_furthest->last()), boolean(true));
    auto opened = running(functions.aggregate("count", {only_if(opens, boolean(true))}), partition, order)->Copy();
    opened->Cast<duckdb::BoundWindowExpression>().end = duckdb::WindowBoundary::CURRENT_ROW_RANGE;
    const auto labelled = make_node(Window{{share(std::move(opened))}}, {with_furthest});
    const auto merged =
        aggregate(labelled, concat(partition, {labelled->last()}),
                  {functions.aggregate("min", {at(kFirstRead)}), functions.aggregate("min", {at(kFirstRedone)}),
                   functions.aggregate("max", {at(kLastRedone)}), functions.aggregate("max", {at(kLastRead)})});
    return project(merged, concat(partition, merged->columns(keys + 1, merged->width())));
}

}  // namespace

Probe partition_probe(const WindowLayout& layout, const StoredRows& state, const NodePtr& left) {
    return {.keys = Rules::keys_for(state, same_keys(layout.partition, left)),
            .order = substitute(layout.stored_order, state.values)};
}

NodePtr window_spans(Rules& rules, const WindowLayout& layout, const StoredRows& state, const NodePtr& change) {
    const auto& functions = rules.functions();
    const auto keys = layout.partition.size();
    const auto key = named(functions.sort_key(layout.order), "place");
    const auto& value = layout.order[0].value;
    const bool runs_to_end = layout.carries_total || layout.reach.back.is_unbounded;
    NodePtr places;
    if (runs_to_end) {
        const auto first = aggregate(
            change, concat(layout.partition, {boolean(true)}),
            {functions.aggregate("min", {key}), functions.aggregate("arg_min_null", {functions.encode(value), key})});
        places =
            project(first, concat(first->columns(0, keys),
                                  {first->column(keys + 1),
                                   cast(functions.decode(first->last(), value->return_type), value->return_type)}));
    } else {
        places = distinct(change, concat(layout.partition, {key, value}));
    }

    Walker walker(rules, layout, state, places);
    const Place changed{places->column(keys), places->column(keys + 1)};
    const auto first_redone = walker.move(changed, layout.reach.ahead, Towards::Start);
    const auto first_read = walker.move(first_redone, layout.reach.back, Towards::Start);
    const Reach unbounded{.is_unbounded = true};
    const auto last_redone = walker.move(changed, runs_to_end ? unbounded : layout.reach.back, Towards::End);
    const auto last_read = walker.move(last_redone, runs_to_end ? unbounded : layout.reach.ahead, Towards::End);
    const auto spans = project(
        walker.rows(),
        concat(places->columns(0, keys), {named(first_read.key, "first_read"), named(first_redone.key, "first_redone"),
                                          named(last_redone.key, "last_redone"), named(last_read.key, "last_read")}));
    return runs_to_end || spans->is<NoRows>() ? spans : merge_overlaps(functions, layout, spans);
}

}  // namespace upwell
