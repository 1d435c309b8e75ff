#include "incremental/view_plan.hpp"

#include <ranges>

#include "incremental/prepare.hpp"
#include "plan/keys.hpp"
#include "plan/print.hpp"
#include "plan/prune.hpp"

namespace upwell {
namespace {

// States must not depend on the data.
class NoStatistics : public Statistics {
public:
    double rows_per_key(const Relation& /*relation*/, const Exprs& /*keys*/) override { return 1; }
    double share_passing(const Relation& /*relation*/, const Exprs& /*conditions*/) override { return 1; }
};

Nodes stored_nodes(const NodePtr& plan) {
    auto nodes = inputs_first(merge_equal_nodes({plan}));
    std::erase_if(nodes, [](const NodePtr& node) { return !node->is<Stored>(); });
    return nodes;
}

std::string rule_of(const Node& node) {
    return std::visit(Overloaded{
                          [](const Stored& op) { return op.rule->summary(); },
                          [](const Join&) -> std::string { return "each input's change probes the others"; },
                          [](const Exists&) -> std::string { return "keys that gain or lose all matches flip"; },
                          [](const Threshold&) -> std::string { return "rows between the old and new value flip"; },
                          [](const AsOf&) -> std::string { return "nearest row by ordered index"; },
                          [](const auto&) -> std::string { return ""; },
                      },
                      node.op);
}

}  // namespace

ViewPlan prepare_view(const Functions& functions, const NodePtr& plan, const std::string& name,
                      const TableDefinition& table) {
    const auto& schema = table.schema;
    const auto values = mapped(every_position(schema.size()), [&](idx_t i) {
        return named(functions.convert(plan->column(i), schema[i].type), schema[i].name);
    });
    NoStatistics statistics;
    Rules rules(functions, statistics, StrayPairs::CancelLate);
    const auto prepared = Preparer(rules).prepare(plan);
    ViewPlan result{project(prepared, values)};

    const auto stored = stored_nodes(result.plan);
    auto fills = mapped(stored, [&](const NodePtr& node) {
        const auto rows = rules.evaluate(node->inputs[0], Moment::Old);
        return project(rows, mapped(rows->columns(), [&](const Expr& value) { return functions.encode(value); }));
    });
    fills.push_back(rules.evaluate(result.plan, Moment::Old));
    fills = merge_equal_nodes(prune_columns(fills));
    for (size_t i = 0; i < stored.size(); i++) result.states.push_back({stored[i]->as<Stored>()->relation, fills[i]});
    result.primary_key = table.primary_key;
    const auto key = table.primary_key.empty() ? infer_key(prepared) : table.primary_key;
    result.view = {std::make_shared<Relation>(Relation::Kind::View, "view", name, schema, key), fills.back()};
    result.uses_clock = std::ranges::any_of(inputs_first({plan}), &Node::is<Now>);
    return result;
}

Nodes ChangePlan::roots() const {
    auto roots = concat(states, {view, bad_keys});
    std::erase(roots, nullptr);
    return roots;
}

ChangePlan derive_change_plan(const Functions& functions, const ViewPlan& view, Statistics& statistics,
                              StrayPairs stray_pairs) {
    Rules rules(functions, statistics, stray_pairs);
    ChangePlan plan;
    for (const auto& node : stored_nodes(view.plan))
        plan.states = concat(plan.states, rules.stored_rows_at(node, Moment::New)->inputs);
    const auto change = rules.consolidate(rules.change(view.plan));
    const auto after = rules.apply(make_node(Scan{view.view.relation, {}, Moment::Old}, {}), change);
    if (!after->inputs.empty()) plan.view = after->inputs[0];
    if (plan.view && !view.primary_key.empty()) {
        const auto key = mapped(view.primary_key, [&](idx_t at) { return change->column(at); });
        const auto added =
            distinct(filter(change, {compare(weight_of(change), Comparison::COMPARE_GREATERTHAN, bigint(0))}), key);
        const StoredRows rows{after, view.view.relation, view.plan->columns()};
        const auto holders = rules.probe(added, rows, Moment::New,
                                         {.keys = Rules::keys_for(rows, same_keys(key, added)), .limit = bigint(2)});
        plan.bad_keys = bad_keys_of(functions, holders, every_position(key.size()));
    }

    const auto pruned = merge_equal_nodes(prune_columns(merge_equal_nodes(plan.roots())));
    auto next = pruned.begin();
    for (auto& state : plan.states) state = *next++;
    if (plan.view) plan.view = *next++;
    if (plan.bad_keys) plan.bad_keys = *next;
    return plan;
}

NodePtr plan_without_states(const Functions& functions, const ViewPlan& view) {
    std::unordered_map<const Node*, NodePtr> plain;
    for (const auto& node : inputs_first({view.plan})) {
        const auto inputs = mapped(node->inputs, [&](const NodePtr& input) { return plain.at(input.get()); });
        plain[node.get()] = node->is<Stored>() || node->is<Either>() ? inputs[0] : remake(*node, node->op, inputs);
    }
    NoStatistics statistics;
    return Rules(functions, statistics, StrayPairs::CancelLate).evaluate(plain.at(view.plan.get()), Moment::Old);
}

NodePtr apply_difference(const Functions& functions, const RelationPtr& relation, const NodePtr& rows) {
    NoStatistics statistics;
    const Rules rules(functions, statistics, StrayPairs::CancelLate);
    const auto change = rules.difference(rows, scan(relation, Moment::Old));
    return rules.apply(make_node(Scan{relation, {}, Moment::Old}, {}), change)->inputs[0];
}

NodePtr bad_keys_of(const Functions& functions, const NodePtr& rows, const Positions& key) {
    const auto counts = aggregate(rows, mapped(key, [&](idx_t at) { return rows->column(at); }),
                                  {functions.aggregate("count_star", {})});
    const auto repeats = compare(counts->last(), Comparison::COMPARE_GREATERTHAN, bigint(1));
    return first_columns(filter(counts, {any_of(concat({repeats}, mapped(counts->columns(0, key.size()), is_null)))}),
                         key.size());
}

NodePtr count_differences(const Functions& functions, const NodePtr& first, const NodePtr& second) {
    // A plain run adds doubles in any order, so their last digits vary.
    const auto values = mapped(first->columns(), [&](const Expr& value) {
        if (value->return_type != LogicalType::DOUBLE) return value;
        return coalesce(cast(or_null(cast(value, LogicalType::FLOAT)), LogicalType::DOUBLE), value);
    });
    const auto change = union_all({weighted(first, values, 1), weighted(second, values, -1)});
    const auto sums = aggregate(change, first->columns(), {functions.aggregate("sum", {weight_of(change)})});
    const auto surplus = cast(sums->last(), LogicalType::BIGINT);
    const auto totals =
        aggregate(sums, {}, mapped(Exprs{surplus, functions.call("-", {surplus})}, [&](const Expr& count) {
                      return functions.aggregate("sum", {functions.call("greatest", {count, bigint(0)})});
                  }));
    const auto counts = project(totals, mapped(totals->columns(), [](const Expr& total) {
                                    return coalesce(cast(total, LogicalType::BIGINT), bigint(0));
                                }));
    return merge_equal_nodes(prune_columns({counts}))[0];
}

std::string explain_rules(const ViewPlan& view) {
    const auto shown = [](const Node& node) {
        if (node.is<Either>()) return Nodes{node.inputs[1]};
        auto inputs = node.inputs;
        // This projection only puts the results into the form in which they are stored.
        const bool only_settles = node.is<Stored>() && inputs[0]->is<Project>() &&
                                  (inputs[0]->inputs[0]->is<Aggregate>() || inputs[0]->inputs[0]->is<Window>());
        if (only_settles) inputs[0] = inputs[0]->inputs[0];
        return inputs;
    };
    return print({view.plan}, {rule_of, shown});
}

}  // namespace upwell
