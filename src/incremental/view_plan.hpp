// Incremental maintenance as a rewrite of one plan into another. Nothing in this folder reads or writes rows.
#pragma once

#include "plan/functions.hpp"
#include "plan/node.hpp"

namespace upwell {

// The placeholders for the times of the last refresh and of this one.
inline constexpr auto kOldNow = "last_refresh";
inline constexpr auto kNewNow = "this_refresh";

// How to compute a state, or the view, whole. It reads the sources, and the states before it, at Moment::Old.
struct Fill {
    RelationPtr relation;
    NodePtr rows;
};

struct ViewPlan {
    // The query with its states. Its digest changes whenever what they hold would.
    NodePtr plan;
    std::vector<Fill> states;
    Fill view;
    // The view's declared primary key, if any.
    Positions primary_key;
    bool uses_clock = false;
};

// The plan's columns are cast to the table's types. The states depend on the plan alone, never on the data.
ViewPlan prepare_view(const Functions& functions, const NodePtr& plan, const std::string& name,
                      const TableDefinition& table);

// Estimates, which choose among join orders and indexes. Expressions are over the relation's columns.
class Statistics {
public:
    virtual ~Statistics() = default;
    // How many rows share the keys of a row picked at random.
    virtual double rows_per_key(const Relation& relation, const Exprs& keys) = 0;
    virtual double share_passing(const Relation& relation, const Exprs& conditions) = 0;
};

// The terms of a join's change pair old rows with new ones that they never met. Those pairs cancel in the end, but an
// expression may fail on one first.
enum class StrayPairs : uint8_t { CancelLate, CancelAtOnce };

struct ChangePlan {
    // An Apply for each state that can change.
    Nodes states;
    // An Apply, or null if the view cannot change.
    NodePtr view;
    // The new rows' keys that break the declared primary key, or null if there is none.
    NodePtr bad_keys;

    Nodes roots() const;
};
ChangePlan derive_change_plan(const Functions& functions, const ViewPlan& view, Statistics& statistics,
                              StrayPairs stray_pairs);

// The view's rows straight from its sources at Moment::Old, with ties settled as its states settle them.
NodePtr plan_without_states(const Functions& functions, const ViewPlan& view);
// An Apply that leaves the relation with these rows. Its change has only those that differ.
NodePtr apply_difference(const Functions& functions, const RelationPtr& relation, const NodePtr& rows);
// The values of the key that are NULL or that several of the rows have.
NodePtr bad_keys_of(const Functions& functions, const NodePtr& rows, const Positions& key);
// One row: how many rows of the first are not in the second, and the reverse. Doubles need only agree as floats.
NodePtr count_differences(const Functions& functions, const NodePtr& first, const NodePtr& second);

// The view's plan, with the rule of each operator.
std::string explain_rules(const ViewPlan& view);

}  // namespace upwell
