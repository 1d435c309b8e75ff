// Aggregates without accumulators, such as median, list and mode.
//
//   change = agg(new(R) in the groups that change(R) touches)  −  their stored results
//
// State: the results, and the input if it is not a table. Cost: the rows of the touched groups. An aggregate that
// depends on the order of its rows gets them in one fixed order. NULL is a group like any other.
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include "incremental/accumulators.hpp"
#include "incremental/prepare.hpp"

namespace upwell {
namespace {

using duckdb::BoundAggregateExpression;

class RegroupingRule : public StateRule {
public:
    std::string summary() const override { return "each group that changes is aggregated again"; }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        const auto& definition = stored->inputs[0];
        const auto& op = *definition->as<Aggregate>();
        const auto& input = definition->inputs[0];
        const auto touched = distinct(rules.consolidate(rules.change(input)), op.groups);
        const auto before =
            rules.lookup(touched, stored, same_keys(stored->columns(0, op.groups.size()), touched), Moment::Old);
        NodePtr now;
        if (op.groups.empty()) {
            now = read_whole(touched, {rules.evaluate(definition, Moment::New)}, {},
                             "an aggregate with no accumulator and no GROUP BY");
        } else {
            const auto rows = rules.lookup(touched, input, same_keys(op.groups, touched), Moment::New);
            now = aggregate(rows, touched->columns(), substitute(op.aggregates, columns_after(*touched, *input)));
        }
        return rules.difference(project(now, last_columns(now, stored->width())),
                                project(before, last_columns(before, stored->width())));
    }
};

bool depends_on_order(const BoundAggregateExpression& call) {
    return call.function.GetOrderDependent() == duckdb::AggregateOrderDependent::ORDER_DEPENDENT;
}

// All of them follow the same order, so that list(a) and list(b) line up.
Expr with_fixed_order(const Expr& aggregate, const Exprs& all_arguments) {
    auto copy = aggregate->Copy();
    auto& call = copy->Cast<BoundAggregateExpression>();
    if (!depends_on_order(call)) return aggregate;
    if (!call.order_bys) call.order_bys = duckdb::make_uniq<duckdb::BoundOrderModifier>();
    auto order = orderings_of(call.order_bys->orders);
    for (const auto& value : call.IsDistinct() ? shared(call.children) : all_arguments) {
        const auto is_value = [&](const Ordering& ordering) { return same(ordering.value, value); };
        if (!columns_of(*value).empty() && std::ranges::none_of(order, is_value)) order.push_back({value});
    }
    if (order.empty()) return aggregate;
    call.order_bys->orders = order_nodes(order);
    return share(std::move(copy));
}

}  // namespace

NodePtr Preparer::regrouping(const NodePtr& input, const Aggregate& op) {
    // Columns, not the arguments themselves: a FILTER may be what keeps an argument from failing.
    Exprs arguments;
    for (const auto& each : op.aggregates) {
        const auto& call = each->Cast<BoundAggregateExpression>();
        for (const auto& child : call.children) {
            for (const auto at : depends_on_order(call) ? columns_of(*child) : ColumnSet{})
                intern(arguments, input->column(at));
        }
    }
    auto aggregates = op.groups;
    const auto compute = [&](const Expr& each) {
        aggregates.push_back(each);
        return column(aggregates.size() - 1, each->return_type);
    };
    // Sums of floats are exact here too.
    const auto results = mapped(op.aggregates, [&](const Expr& each) {
        const auto& call = each->Cast<BoundAggregateExpression>();
        Accumulators accumulators(functions_);
        const auto result = call.IsDistinct() ? nullptr : accumulators.add(call);
        if (!result) return compute(with_fixed_order(each, arguments));
        return substitute(result, mapped(accumulators.list(), [&](const Accumulator& accumulator) {
                              return accumulator.settle(functions_, compute(accumulator.of_rows(functions_)));
                          }));
    });
    const auto count = op.groups.size();
    aggregates.erase(aggregates.begin(), aggregates.begin() + static_cast<ptrdiff_t>(count));
    const auto grouped = make_node(Aggregate{op.groups, aggregates}, {count == 0 ? input : indexable(input)});
    const auto state = store({grouped}, every_position(count), std::make_shared<RegroupingRule>());
    return project(state, concat(state->columns(0, count), results));
}

}  // namespace upwell
