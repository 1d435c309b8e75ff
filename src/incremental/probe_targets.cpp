// A change on one side of a join must find its partners on the other by index. Where the keys cannot be pushed down
// to a table or a state, that side is stored and indexed.
#include "incremental/prepare.hpp"

namespace upwell {
namespace {

using InputSet = std::set<idx_t>;

// An equality among the inputs of a join.
struct Link {
    Compared sides;
    InputSet left;
    InputSet right;
};

class JoinGraph {
public:
    JoinGraph(const Nodes& inputs, const Exprs& conditions) {
        for (const auto& input : inputs) starts_.push_back(starts_.back() + input->width());
        for (const auto& condition : conditions) {
            const auto sides = as_comparison(*condition);
            if (!sides || !is_equality(sides->comparison)) continue;
            for (const auto& way : {*sides, sides->flipped()})
                links_.push_back({way, inputs_of(way.left), inputs_of(way.right)});
        }
    }

    idx_t start_of(idx_t input) const { return starts_[input]; }

    InputSet inputs_of(const Expr& expr) const {
        InputSet inputs;
        for (const auto at : columns_of(*expr))
            inputs.insert(std::ranges::upper_bound(starts_, at) - starts_.begin() - 1);
        return inputs;
    }

    // For each neighbour, what it would ask of the input.
    std::map<InputSet, Matches> requests_of(idx_t input) const {
        std::map<InputSet, Matches> requests;
        for (const auto& [sides, left, right] : links_) {
            if (left != InputSet{input} || right.empty() || right.contains(input)) continue;
            requests[right].push_back(
                {shift(sides.left, -static_cast<int64_t>(starts_[input])), sides.comparison, sides.right});
        }
        return requests;
    }

    // Inputs, joined among themselves by equalities, whose columns together make the only key to some other input.
    InputSet key_spanning_inputs() const {
        for (const auto& link : links_) {
            if (link.left.size() != 1 || link.right.size() < 2 || link.right.contains(*link.left.begin())) continue;
            const auto is_direct = [&](const Link& other) {
                return other.left == link.left && other.right.size() == 1 && link.right.contains(*other.right.begin());
            };
            if (std::ranges::none_of(links_, is_direct) && are_connected(link.right)) return link.right;
        }
        return {};
    }

private:
    bool are_connected(const InputSet& inputs) const {
        InputSet reached{*inputs.begin()};
        for (size_t round = 1; round < inputs.size(); round++) {
            for (const auto& [sides, left, right] : links_) {
                if (!left.empty() && std::ranges::includes(reached, left) && std::ranges::includes(inputs, right))
                    reached.insert(right.begin(), right.end());
            }
        }
        return reached == inputs;
    }

    Positions starts_{0};
    std::vector<Link> links_;
};

}  // namespace

NodePtr Preparer::probe_target(const NodePtr& node, const Matches& matches) {
    return matches.empty() || rules_.fan_out(node, matches) ? node : indexable(node);
}

NodePtr Preparer::inner_join(Nodes inputs, const Exprs& conditions) {
    const JoinGraph graph(inputs, conditions);
    const auto group = graph.key_spanning_inputs();
    if (group.empty() || std::ranges::any_of(group, [&](idx_t i) { return !inputs[i]->open_loops.empty(); })) {
        for (idx_t i = 0; i < inputs.size(); i++) {
            for (const auto& [neighbour, matches] : graph.requests_of(i)) inputs[i] = probe_target(inputs[i], matches);
        }
        return make_node(Join{conditions}, inputs);
    }

    auto order = every_position(inputs.size());
    std::ranges::stable_partition(order, [&](idx_t i) { return group.contains(i); });
    Exprs moved(graph.start_of(inputs.size()));
    idx_t width = 0;
    for (const auto i : order) {
        for (idx_t at = 0; at < inputs[i]->width(); at++)
            moved[graph.start_of(i) + at] = column(width++, inputs[i]->fields[at].type);
    }
    Exprs within;
    Exprs across;
    for (const auto& condition : conditions) {
        (std::ranges::includes(group, graph.inputs_of(condition)) ? within : across)
            .push_back(substitute(condition, moved));
    }
    const auto ordered = mapped(order, [&](idx_t i) { return inputs[i]; });
    const auto others = ordered.begin() + static_cast<ptrdiff_t>(group.size());
    const auto stored = indexable(inner_join({ordered.begin(), others}, within));
    return project(inner_join(concat({stored}, Nodes(others, ordered.end())), across), moved);
}

NodePtr Preparer::left_input(const Node& node, const Exprs& conditions) {
    const auto sides = split_sides(conditions, node.inputs[0]->width());
    return probe_target(prepare(node.inputs[0]), mapped(sides, [](const Compared& each) {
                            return Match{each.left, each.comparison, each.right};
                        }));
}

}  // namespace upwell
