// Aggregates with accumulators, and DISTINCT.
//
//   new(group) = old(group) + Σ weight × value     over the change's rows in that group
//
// State: a row for each group, with its count of rows; the group goes when that reaches zero, unless it is the only,
// global one. MIN, MAX, arg_min and their kin take the first live row of an ordered index on the input instead, or on
// its distinct values if it is not a table. Cost: the change, and a few probes for each group that it touches.
// NULL is a group like any other.
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include "incremental/accumulators.hpp"
#include "incremental/prepare.hpp"

namespace upwell {
namespace {

using Kind = Accumulator::Kind;

// The groups and the First accumulators, over the rows that have the ordered indexes.
struct Ordered {
    NodePtr rows;
    Exprs groups;
    std::vector<Accumulator> accumulators;
};

class AccumulationRule : public StateRule {
public:
    AccumulationRule(NodePtr input, Exprs groups, std::vector<Accumulator> accumulators, Ordered ordered)
        : input_(std::move(input)),
          groups_(std::move(groups)),
          accumulators_(std::move(accumulators)),
          ordered_(std::move(ordered)) {}

    std::string summary() const override {
        if (ordered_.rows) return "accumulators for each group, and extremes by ordered index";
        return accumulators_.size() == 1 ? "a count for each group" : "accumulators for each group";
    }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        const auto& functions = rules.functions();
        const auto change = rules.change(input_);
        Exprs aggregates;
        for (const auto& accumulator : accumulators_) {
            if (accumulator.kind != Kind::First)
                aggregates.push_back(accumulator.of_change(functions, weight_of(change)));
        }
        const auto sums = aggregate(change, groups_.empty() ? Exprs{boolean(true)} : groups_, aggregates);
        const auto state = rules.as_stored_rows(stored).value();
        auto rows = rules.probe(sums, state, Moment::Old,
                                {.keys = Rules::keys_for(state, same_keys(stored->columns(0, groups_.size()), sums)),
                                 .output = Probe::Output::MatchesOrNulls});
        const auto existed = rows->last();
        const auto before = rows->columns(sums->width(), rows->width() - 1);

        Exprs values;
        auto next_sum = sums->width() - aggregates.size();
        for (size_t i = 0; i < accumulators_.size(); i++) {
            if (accumulators_[i].kind == Kind::First) {
                rows = with_first(rules, rows, ordered_.accumulators[i]);
                values.push_back(rows->column(rows->width() - 2));
            } else {
                values.push_back(
                    accumulators_[i].after_change(functions, before[groups_.size() + i], sums->column(next_sum++)));
            }
        }
        rows = extend(rows, values);
        values = last_columns(rows, values.size());
        const auto old_identity =
            functions.identity({before.begin() + static_cast<ptrdiff_t>(groups_.size()), before.end()});
        rows = filter(rows, {negation(all_of(same_values(old_identity, functions.identity(values), 0)))});

        const auto has_rows =
            groups_.empty() ? boolean(true) : compare(values[0], Comparison::COMPARE_GREATERTHAN, bigint(0));
        return union_all({weighted(filter(rows, {has_rows}), concat(rows->columns(0, groups_.size()), values), 1),
                          weighted(filter(rows, {existed}), before, -1)});
    }

private:
    NodePtr with_first(Rules& rules, const NodePtr& left, const Accumulator& first) const {
        auto rows = rules.as_stored_rows(ordered_.rows).value();
        const Probe probe{.keys = Rules::keys_for(rows, same_keys(ordered_.groups, left)),
                          .order = substitute(rules.functions().sort_key(first.order), rows.values),
                          .only = substitute(first.only, rows.values),
                          .direction = first.direction,
                          .limit = bigint(1),
                          .output = Probe::Output::MatchesOrNulls};
        rows.values = substitute(first.arguments, rows.values);
        return rules.probe(left, rows, Moment::New, probe);
    }

    NodePtr input_;
    Exprs groups_;
    std::vector<Accumulator> accumulators_;
    Ordered ordered_;
};

// Makes the expressions into columns of the list that it returns.
Exprs gather_values(const Functions& functions, Ordered& ordered) {
    Exprs values;
    const auto gather = [&](Expr& value) { value = column(intern(values, value), value->return_type); };
    std::ranges::for_each(ordered.groups, gather);
    Exprs results;
    for (auto& first : ordered.accumulators) {
        if (first.kind != Kind::First) continue;
        results.push_back(first.arguments[0]);
        const bool is_extreme = first.is_extreme();
        gather(first.arguments[0]);
        for (auto& ordering : first.order) gather(ordering.value);
        if (is_extreme) {
            first.only = {is_not_null(first.arguments[0])};
        } else {
            std::ranges::for_each(first.only, gather);
        }
    }
    for (const auto& twin : functions.identity(results)) intern(values, twin);
    return values;
}

}  // namespace

NodePtr Preparer::accumulation(const NodePtr& input, const Aggregate& op) {
    const auto count = op.groups.size();
    Accumulators accumulators(functions_);
    accumulators.add(Accumulator{});
    const auto results = mapped(op.aggregates, [&](const Expr& each) {
        return shift(accumulators.add(each->Cast<duckdb::BoundAggregateExpression>()), static_cast<int64_t>(count));
    });
    // An index takes a value that fails for NULL. Counting it makes a new row raise its error.
    for (const auto& each : std::vector(accumulators.list())) {
        for (const auto& ordering : each.order) {
            if (can_fail(*ordering.value)) accumulators.add({Kind::Count, {ordering.value}});
        }
    }
    const auto& list = accumulators.list();
    const auto grouped =
        aggregate(input, op.groups, mapped(list, [&](const Accumulator& each) { return each.of_rows(functions_); }));
    auto columns = grouped->columns(0, count);
    for (size_t i = 0; i < list.size(); i++) {
        columns.push_back(
            named(list[i].settle(functions_, grouped->column(count + i)), grouped->fields[count + i].name));
    }
    Nodes inputs{project(grouped, columns)};

    Ordered ordered{nullptr, op.groups, list};
    if (std::ranges::any_of(list, [](const Accumulator& each) { return each.kind == Kind::First; })) {
        ordered.rows = is_stored(input) ? input : indexable(accumulation(input, {gather_values(functions_, ordered)}));
        if (!is_stored(input)) inputs.push_back(ordered.rows);
    }
    const auto state =
        grouped->is<NoRows>()
            ? inputs[0]
            : store(inputs, every_position(count), std::make_shared<AccumulationRule>(input, op.groups, list, ordered));
    return project(state, concat(state->columns(0, count), results));
}

}  // namespace upwell
