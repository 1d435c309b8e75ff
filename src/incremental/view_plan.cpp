#include "incremental/view_plan.hpp"

#include <ranges>

#include "incremental/prepare.hpp"
#include "plan/keys.hpp"
#include "plan/print.hpp"
#include "plan/prune.hpp"

namespace upwell {
namespace {

// Filling asks for no estimate.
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

ViewPlan prepare_view(const Functions& functions, const NodePtr& plan, const std::string& name, const Schema& schema) {
    const auto values = mapped(every_position(schema.size()), [&](idx_t i) {
        return named(functions.convert(plan->column(i), schema[i].type), schema[i].name);
    });
    const auto prepared = Preparer(functions).prepare(plan);
    ViewPlan result{project(prepared, values)};

    NoStatistics statistics;
    Rules rules(functions, statistics, StrayPairs::CancelLate);
    const auto stored = stored_nodes(result.plan);
    auto fills = mapped(stored, [&](const NodePtr& node) {
        const auto rows = rules.evaluate(node->inputs[0], Moment::Old);
        return project(rows, mapped(rows->columns(), [&](const Expr& value) { return functions.encode(value); }));
    });
    fills.push_back(rules.evaluate(result.plan, Moment::Old));
    fills = merge_equal_nodes(prune_columns(fills));
    for (size_t i = 0; i < stored.size(); i++) result.states.push_back({stored[i]->as<Stored>()->relation, fills[i]});
    result.view = {std::make_shared<Relation>(Relation::Kind::View, "view", name, schema, infer_key(prepared)), fills.back()};
    result.uses_clock = std::ranges::any_of(inputs_first({plan}), &Node::is<Now>);
    return result;
}

Nodes derive_change_plan(const Functions& functions, const ViewPlan& view, Statistics& statistics, StrayPairs stray_pairs) {
    Rules rules(functions, statistics, stray_pairs);
    Nodes applies;
    for (const auto& node : stored_nodes(view.plan)) {
        const auto now = rules.stored_rows_at(node, Moment::New);
        if (!now->inputs.empty()) applies.push_back(now->inputs[0]);
    }
    const auto before = make_node(Scan{view.view.relation, {}, Moment::Old}, {});
    const auto after = rules.apply(before, rules.consolidate(rules.change(view.plan)));
    if (!after->inputs.empty()) applies.push_back(after->inputs[0]);
    return merge_equal_nodes(prune_columns(merge_equal_nodes(applies)));
}

std::string explain_rules(const ViewPlan& view) {
    return print({view.plan}, {rule_of, [](const Node& node) {
                                   return node.is<Either>() ? Nodes{node.inputs[1]} : node.inputs;
                               }});
}

}  // namespace upwell
