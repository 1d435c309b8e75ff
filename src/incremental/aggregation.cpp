// Chooses the rule for an aggregate.
//
//   agg(DISTINCT x) by g  =  agg(x) by g over DISTINCT (g, x)
//
// so each distinct argument has a count for each of its values, and a huge group is never read again. The parts are
// joined on the groups. FILTER turns the argument into NULL, which keeps every group in every part.
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include "incremental/accumulators.hpp"
#include "incremental/prepare.hpp"

namespace upwell {
namespace {

using duckdb::BoundAggregateExpression;

struct Part {
    // The distinct arguments, or none for the aggregates over all rows.
    Exprs arguments;
    bool has_accumulators = true;
    Exprs aggregates;
};

// Restates the aggregate over its distinct arguments, which follow the groups, and returns those arguments. Gives none
// if that cannot be done.
Exprs move_to_distinct_arguments(BoundAggregateExpression& call, idx_t groups) {
    auto arguments = shared(call.children);
    const auto as_argument = [&](const duckdb::Expression& part) -> Expr {
        const auto found =
            std::ranges::find_if(arguments, [&](const Expr& argument) { return same(argument, share(part.Copy())); });
        return found == arguments.end() ? nullptr : column(groups + (found - arguments.begin()), part.return_type);
    };
    auto order = call.order_bys ? orderings_of(call.order_bys->orders) : Orderings{};
    for (auto& ordering : order) {
        ordering.value = as_argument(*ordering.value);
        if (!ordering.value) return {};
    }
    if (call.order_bys) call.order_bys->orders = order_nodes(order);
    for (auto& child : call.children) child = as_argument(*child)->Copy();
    if (!call.filter) return arguments;
    const auto passes = share(std::move(call.filter));
    return mapped(arguments, [&](const Expr& argument) { return only_if(passes, argument); });
}

}  // namespace

NodePtr Preparer::aggregation(const NodePtr& input, const Aggregate& op) {
    std::vector<Part> parts;
    std::vector<std::pair<size_t, size_t>> places;
    for (const auto& each : op.aggregates) {
        auto copy = each->Copy();
        auto& call = copy->Cast<BoundAggregateExpression>();
        Accumulators trial(functions_);
        Part own{.has_accumulators = trial.add(call) != nullptr};
        if (!own.has_accumulators) {
            // These may keep NULLs, so a FILTER cannot become one.
            const bool ignores_repeats =
                call.IsDistinct() || call.function.name == "bit_or" || call.function.name == "bit_and";
            if (ignores_repeats && !call.filter) own.arguments = move_to_distinct_arguments(call, op.groups.size());
            if (own.arguments.empty()) return regrouping(input, op);
        } else if (call.IsDistinct() && trial.list()[0].kind != Accumulator::Kind::First) {
            call.order_bys = nullptr;
            own.arguments = move_to_distinct_arguments(call, op.groups.size());
        }
        auto part = std::ranges::find_if(parts, [&](const Part& other) {
            return other.has_accumulators == own.has_accumulators &&
                   std::ranges::equal(other.arguments, own.arguments, same);
        });
        if (part == parts.end()) part = parts.insert(parts.end(), own);
        places.emplace_back(part - parts.begin(), part->aggregates.size());
        part->aggregates.push_back(share(std::move(copy)));
    }
    if (parts.empty()) return accumulation(input, op);

    const auto count = op.groups.size();
    Nodes results;
    Positions starts{0};
    Exprs conditions;
    for (const auto& part : parts) {
        const auto rows = part.arguments.empty() ? input : accumulation(input, {concat(op.groups, part.arguments)});
        const Aggregate own{part.arguments.empty() ? op.groups : rows->columns(0, count), part.aggregates};
        const auto result = part.has_accumulators ? accumulation(rows, own) : regrouping(rows, own);
        for (size_t earlier = 0; earlier < results.size(); earlier++) {
            const auto keys = mapped(result->columns(0, count), [&](const Expr& key) {
                return shift(key, static_cast<int64_t>(starts[earlier]));
            });
            conditions = concat(conditions, same_values(keys, result->columns(), starts.back()));
        }
        results.push_back(result);
        starts.push_back(starts.back() + result->width());
    }
    const auto rows = join(results, conditions);
    const auto values =
        mapped(places, [&](const auto& place) { return rows->column(starts[place.first] + count + place.second); });
    return project(rows, concat(rows->columns(0, count), values));
}

}  // namespace upwell
