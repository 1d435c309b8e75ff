// ORDER BY with LIMIT, DISTINCT ON, and `row_number() <= k` or `rank() <= k` for each partition.
//
//   change = the first k of new(R) in the partitions that change(R) touches  −  their stored rows
//
// State: the result, and the input if it is not a table. Cost: k steps in an ordered index for each touched partition,
// however large. Ties are cut by a hash of the row, the same in every run. NULL is a partition like any other.
#include "incremental/prepare.hpp"
#include "plan/keys.hpp"

namespace upwell {
namespace {

class TopRule : public StateRule {
public:
    std::string summary() const override { return "refilled from an ordered index"; }

    NodePtr change(Rules& rules, const NodePtr& stored) const override {
        const auto& op = *stored->inputs[0]->as<Top>();
        const auto& input = stored->inputs[0]->inputs[0];
        auto change = rules.consolidate(rules.change(input));
        // An index leaves out a row whose order fails. Working it out here makes a new row raise its error.
        if (const auto key = rules.functions().sort_key(op.order); can_fail(*key))
            change = filter(change, {is_not_null(key)});
        const auto touched = distinct(change, op.partition);
        const auto matches = same_keys(op.partition, touched);

        const auto state = rules.as_stored_rows(stored).value();
        const auto before = rules.probe(touched, state, Moment::Old, {.keys = Rules::keys_for(state, matches)});
        auto rows = rules.as_stored_rows(input).value();
        Probe first{.keys = Rules::keys_for(rows, matches),
                    .order = substitute(rules.functions().sort_key(op.order), rows.values),
                    .limit = bigint(static_cast<int64_t>(op.limit))};
        auto asking = touched;
        if (op.ties == Top::Ties::Kept) {
            auto last = first;
            last.skip = op.limit - 1;
            last.limit = bigint(1);
            last.output = Probe::Output::MatchesOrNulls;
            asking =
                rules.probe(touched, {rows.leaf, rows.relation, {first.order}, rows.conditions}, Moment::New, last);
            first.upper = {coalesce(asking->column(touched->width()), highest_key())};
            first.limit = bigint(INT64_MAX);
        }
        const auto now = rules.probe(asking, rows, Moment::New, first);
        return rules.difference(project(now, last_columns(now, input->width())),
                                project(before, last_columns(before, input->width())));
    }
};

}  // namespace

NodePtr Preparer::top(const Node& node) {
    auto op = *node.as<Top>();
    const auto input = indexable(prepare(node.inputs[0]));
    const auto sorted_by = mapped(op.order, [](const Ordering& ordering) { return ordering.value; });
    if (op.ties == Top::Ties::Cut && !is_unique_on(input, concat(op.partition, sorted_by))) {
        op.order.push_back(functions_.tie_break(input->columns()));
    }
    const auto rows = make_node(op, {input});
    return store({rows}, infer_key(rows), std::make_shared<TopRule>());
}

}  // namespace upwell
