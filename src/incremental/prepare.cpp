#include "incremental/prepare.hpp"

#include "base/error.hpp"
#include "plan/keys.hpp"

namespace upwell {
namespace {

class CopyRule : public StateRule {
public:
    std::string summary() const override { return "a copy, so that it can be indexed"; }
    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        return rules.consolidate(rules.change(stored->inputs[0]));
    }
};

}  // namespace

NodePtr Preparer::prepare(const NodePtr& node) {
    if (const auto known = prepared_.find(node->digest); known != prepared_.end()) return known->second;
    const auto inputs = [&] { return mapped(node->inputs, [&](const NodePtr& input) { return prepare(input); }); };
    auto prepared = std::visit(
        Overloaded{
            [&](const OuterJoin&) { return outer_join(*node); },
            [&](const Exists&) { return exists(*node); },
            [&](const Aggregate& op) { return aggregation(inputs()[0], op); },
            [&](const Top&) { return top(*node); },
            [&](const Window&) { return window(*node); },
            [&](const Recursive&) { return recursion(node); },
            [&](const Project& op) { return project(inputs()[0], op.values); },
            [&](const Join& op) { return inner_join(inputs(), op.conditions); },
            [&](const Threshold& op) { return make_node(op, {left_input(*node, {op.test}), inputs()[1]}); },
            [&](const AsOf& op) {
                return make_node(op, {left_input(*node, concat(op.keys, {op.starts})), indexable(inputs()[1])});
            },
            [&](const auto& op) { return remake(*node, op, inputs()); },
        },
        node->op);
    ensure(prepared->types() == node->types(), "preparing an operator changed its columns");
    return prepared_[node->digest] = std::move(prepared);
}

NodePtr Preparer::store(Nodes inputs, std::optional<Positions> key, std::shared_ptr<const StateRule> rule) {
    const auto& rows = *inputs[0];
    auto& state = states_[rows.digest];
    if (state) return state;
    const auto schema = mapped(every_position(rows.width()), [&](idx_t at) {
        return Column{rows.fields[at].name, functions_.encode(rows.column(at))->return_type};
    });
    const auto relation = std::make_shared<Relation>(Relation::Kind::State, fmt::format("{:016x}", rows.digest),
                                                     fmt::format("state{}", states_.size()), schema, std::move(key));
    return state = make_node(Stored{relation, std::move(rule)}, std::move(inputs));
}

NodePtr Preparer::indexable(const NodePtr& node) {
    return is_stored(node) ? node : store({node}, infer_key(node), std::make_shared<CopyRule>());
}

bool Preparer::is_stored(const NodePtr& node) {
    return node->is<Filter>() || node->is<Project>() ? is_stored(node->inputs[0])
                                                     : node->is<Scan>() || node->is<Stored>();
}

}  // namespace upwell
