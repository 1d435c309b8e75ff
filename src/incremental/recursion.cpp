// Recursive CTEs, R = base + step(R), where the step takes the last round's rows one by one.
//
// UNION ALL:  change(R) = change(base) + (new step − old step)(old R) + new step(change(R)), one level at a time.
// UNION:      delete what a lost derivation leads to, put back what still has another, and go on from there and from
//             the new derivations. A cycle therefore cannot keep itself alive.
//
// State: R. Cost: the rows that the change leads to. A step that aggregates the last round, joins it to itself or uses
// USING KEY depends on which rows share a round, so such a recursion is run again whenever its inputs change.
#include "incremental/prepare.hpp"

namespace upwell {
namespace {

bool takes_rows_singly(const NodePtr& node, idx_t id) {
    const auto holds_loop = [&](const NodePtr& input) { return input->open_loops.contains(id); };
    const auto is_linear = [&](const NodePtr& input) { return takes_rows_singly(input, id); };
    if (!holds_loop(node) || node->is<Stored>()) return false;
    if (const auto* work = node->as<Work>()) return !work->is_recurring;
    if (node->is<Either>()) return is_linear(node->inputs[1]);
    if (node->is<Union>()) return std::ranges::all_of(node->inputs, is_linear);
    if (std::ranges::count_if(node->inputs, holds_loop) != 1) return false;
    return is_linear(node->is<Join>() ? *std::ranges::find_if(node->inputs, holds_loop) : node->inputs[0]);
}

// The step over these rows instead of the last round.
NodePtr over(const NodePtr& step, idx_t id, const NodePtr& rows) {
    std::unordered_map<const Node*, NodePtr> rebuilt;
    const auto now = [&](const NodePtr& node) { return node->open_loops.contains(id) ? rebuilt.at(node.get()) : node; };
    for (const auto& node : inputs_first({step})) {
        if (!node->open_loops.contains(id)) continue;
        rebuilt[node.get()] = node->is<Work>() ? rows : remake(*node, node->op, mapped(node->inputs, now));
    }
    return now(step);
}

// The parts of a Stored recursion.
struct Loop {
    Rules& rules;
    NodePtr stored;
    idx_t id = stored->inputs[0]->as<Recursive>()->id;
    NodePtr base = stored->inputs[0]->inputs[0];
    NodePtr step = stored->inputs[0]->inputs[1];
    idx_t width = stored->width();

    // The rows of one Scan of the state, as a node that never changes.
    NodePtr fixed(const NodePtr& handle) const {
        const auto state = rules.as_stored_rows(stored).value();
        return project(
            make_node(Scan{state.relation, every_position(width), handle->as<Scan>()->moment}, handle->inputs),
            state.values);
    }
    NodePtr old_rows() const { return fixed(rules.stored_rows_at(stored, Moment::Old)); }

    // The rows that the step makes of these, and then `kept`.
    NodePtr next_round(const NodePtr& rows, Moment moment, const Exprs& kept) const {
        const auto next = rules.lookup(rows, step, {}, moment);
        return project(next, concat(next->columns(rows->width(), rows->width() + width), kept));
    }
};

class BagRule : public StateRule {
public:
    std::string summary() const override { return "changes follow the step, level by level"; }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        const Loop loop{rules, stored};
        auto seeds = union_all({rules.change(loop.base), rules.change(over(loop.step, loop.id, loop.old_rows()))});
        if (seeds->is<NoRows>()) return seeds;
        const auto round = rules.consolidate(make_node(Work{loop.id}, {}, seeds->fields));
        return rules.consolidate(make_node(Iterate{loop.id, loop.width - 1},
                                           {seeds, loop.next_round(round, Moment::New, {weight_of(round)})}));
    }
};

class SetRule : public StateRule {
public:
    std::string summary() const override { return "delete what lost a derivation, then derive again"; }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        const auto phases = derive({rules, stored});
        return rules.difference(phases.added, phases.removed);
    }

    NodePtr applied(Rules& rules, const NodePtr& stored) const override {
        const auto phases = derive({rules, stored});
        return rules.apply(phases.between, weighted(phases.added, stored->columns(), 1));
    }

private:
    struct Phases {
        NodePtr removed;
        // A Scan of the state without those.
        NodePtr between;
        NodePtr added;
    };

    static NodePtr with_sign(const NodePtr& change, Comparison comparison) {
        return filter(change, {compare(weight_of(change), comparison, bigint(0))});
    }

    // The rows, and whether `values` of each are a row of the state.
    static NodePtr ask(const Loop& loop, const NodePtr& rows, const Exprs& values, const NodePtr& state_rows) {
        const auto state = loop.rules.as_stored_rows(state_rows).value();
        auto matches = same_keys(state_rows->columns(), rows);
        for (idx_t i = 0; i < loop.width; i++) matches[i].probe = values[i];
        return loop.rules.probe(rows, state, Moment::Old,
                                {.keys = Rules::keys_for(state, matches), .output = Probe::Output::Whether});
    }

    static NodePtr closure(const Loop& loop, const NodePtr& seeds, const NodePtr& next) {
        return seeds->is<NoRows>() ? seeds : make_node(Iterate{loop.id}, {seeds, next});
    }

    static Phases derive(const Loop& loop) {
        auto& rules = loop.rules;
        const auto width = loop.width;
        const auto round = make_node(Work{loop.id}, {}, loop.stored->fields);
        const auto old_rows = loop.old_rows();
        const auto base_change = rules.consolidate(rules.change(loop.base));
        // Each is a row and the row that it came from.
        const auto derivations = rules.consolidate(rules.change(over(loop.step, loop.id, old_rows)));
        const auto stored_twin = [&](const NodePtr& rows, const NodePtr& node, Moment moment) {
            const auto found = rules.lookup(rows, node, same_keys(loop.stored->columns(), rows), moment);
            return project(found, found->columns(rows->width(), rows->width() + width));
        };

        const auto lost = union_all({first_columns(with_sign(base_change, Comparison::COMPARE_LESSTHAN), width),
                                     first_columns(with_sign(derivations, Comparison::COMPARE_LESSTHAN), width)});
        const auto removed =
            stored_twin(closure(loop, lost, loop.next_round(round, Moment::Old, {})), old_rows, Moment::Old);
        const auto between =
            rules.apply(rules.stored_rows_at(loop.stored, Moment::Old), weighted(removed, removed->columns(), -1));
        const auto kept = loop.fixed(between);

        const auto gained = with_sign(derivations, Comparison::COMPARE_GREATERTHAN);
        const auto from_kept = ask(loop, gained, gained->columns(width, 2 * width), kept);
        const auto seeds = union_all({stored_twin(removed, loop.base, Moment::New),
                                      stored_twin(removed, over(loop.step, loop.id, kept), Moment::New),
                                      first_columns(with_sign(base_change, Comparison::COMPARE_GREATERTHAN), width),
                                      first_columns(filter(from_kept, {from_kept->last()}), width)});
        const auto not_kept = [&](const NodePtr& rows) {
            const auto asked = ask(loop, rows, rows->columns(), kept);
            return first_columns(filter(asked, {negation(asked->last())}), width);
        };
        return {removed, between, closure(loop, not_kept(seeds), not_kept(loop.next_round(round, Moment::New, {})))};
    }
};

class RerunRule : public StateRule {
public:
    std::string summary() const override { return "run again whenever its inputs change"; }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        const auto& definition = stored->inputs[0];
        Nodes changes{no_rows(one_row()->fields)};
        for (const auto& node : inputs_first({definition})) {
            if (node->is<Scan>() || node->is<Now>())
                changes.push_back(project(rules.consolidate(rules.change(node)), {}));
        }
        const auto any = distinct(union_all(changes), {});
        const auto now = read_whole(any, {rules.evaluate(definition, Moment::New)}, {},
                                    "a recursion that takes each round as a whole");
        const auto before = rules.probe(any, rules.as_stored_rows(stored).value(), Moment::Old, {});
        return rules.difference(project(now, last_columns(now, stored->width())),
                                project(before, last_columns(before, stored->width())));
    }
};

}  // namespace

NodePtr Preparer::recursion(const NodePtr& node) {
    const auto& op = *node->as<Recursive>();
    const auto step = op.kind == Recursive::Kind::Opaque ? nullptr : prepare(node->inputs[1]);
    if (!step || !takes_rows_singly(step, op.id)) return store({node}, std::nullopt, std::make_shared<RerunRule>());
    const auto rows = make_node(op, {prepare(node->inputs[0]), step});
    if (op.kind == Recursive::Kind::Bag) return store({rows}, std::nullopt, std::make_shared<BagRule>());
    return store({rows}, every_position(rows->width()), std::make_shared<SetRule>());
}

}  // namespace upwell
