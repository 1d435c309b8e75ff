// Left and full joins, on any condition.
//
//   L ⟕ R = L ⋈ R  +  (the rows of L without a match, beside NULLs)
//
// and a full join adds the same for R. State and cost are those of the inner join and of Exists, so a hot key is never
// read again just to see whether it still has a match.
#include "incremental/prepare.hpp"
#include "plan/matching.hpp"

namespace upwell {

NodePtr Preparer::outer_join(const Node& node) {
    const auto& op = *node.as<OuterJoin>();
    const auto& left = node.inputs[0];
    const auto& right = node.inputs[1];
    Nodes parts{join(node.inputs, op.conditions),
                extend(unmatched(functions_, left, right, op.conditions), nulls_like(*right))};
    if (op.keeps == OuterJoin::Keeps::Both) parts.push_back(unmatched_right(functions_, left, right, op.conditions));
    return make_node(Either{}, {make_node(op, {prepare(left), prepare(right)}), prepare(union_all(parts))});
}

}  // namespace upwell
