// Gives each operator the state that its rule needs. Private to this folder.
#pragma once

#include "incremental/rules.hpp"

namespace upwell {

class Preparer {
public:
    // The rules tell what an index can serve. Their estimates play no part.
    explicit Preparer(Rules& rules) : rules_(rules), functions_(rules.functions()) {}

    // The same rows, from operators that all have rules.
    NodePtr prepare(const NodePtr& node);

    // The rest take and give prepared nodes.
    NodePtr store(Nodes inputs, std::optional<Positions> key, std::shared_ptr<const StateRule> rule);
    // The node itself if an index can stand in for it, and otherwise a stored copy of it.
    NodePtr indexable(const NodePtr& node);
    static bool is_stored(const NodePtr& node);

private:
    // Each is in the file of its name.
    NodePtr outer_join(const Node& node);
    NodePtr exists(const Node& node);
    NodePtr aggregation(const NodePtr& input, const Aggregate& op);
    NodePtr accumulation(const NodePtr& input, const Aggregate& op);
    NodePtr regrouping(const NodePtr& input, const Aggregate& op);
    NodePtr top(const Node& node);
    NodePtr window(const Node& node);
    NodePtr recursion(const NodePtr& node);

    // probe_targets.cpp
    NodePtr probe_target(const NodePtr& node, const Matches& matches);
    NodePtr inner_join(Nodes inputs, const Exprs& conditions);
    // The first input, prepared to be probed by these comparisons with the second.
    NodePtr left_input(const Node& node, const Exprs& conditions);

    Rules& rules_;
    const Functions& functions_;
    std::unordered_map<uint64_t, NodePtr> prepared_;
    std::unordered_map<uint64_t, NodePtr> states_;
};

}  // namespace upwell
