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
    Exprs aggregates;
};

}  // namespace

NodePtr Preparer::aggregation(const NodePtr& input, const Aggregate& op) {
    std::vector<Part> parts;
    std::vector<std::pair<size_t, size_t>> places;
    for (const auto& each : op.aggregates) {
        auto copy = each->Copy();
        auto& call = copy->Cast<BoundAggregateExpression>();
        Accumulators trial(functions_);
        if (!trial.add(call)) return regrouping(input, op);
        Exprs arguments;
        if (call.IsDistinct() && trial.list()[0].kind != Accumulator::Kind::First) {
            for (auto& child : call.children) {
                const auto value = share(std::move(child));
                arguments.push_back(call.filter ? only_if(share(call.filter->Copy()), value) : value);
                child = column(op.groups.size() + arguments.size() - 1, value->return_type)->Copy();
            }
            call.filter = nullptr;
            call.order_bys = nullptr;
        }
        auto part = std::ranges::find_if(
            parts, [&](const Part& other) { return std::ranges::equal(other.arguments, arguments, same); });
        if (part == parts.end()) part = parts.insert(parts.end(), {arguments});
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
        const auto result =
            accumulation(rows, {part.arguments.empty() ? op.groups : rows->columns(0, count), part.aggregates});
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
