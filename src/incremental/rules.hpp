// What the rules are written in. Private to this folder.
//
// For a node of a prepared plan there are three things to derive: its change, its rows that match some other rows,
// and all its rows. The last two exist at either moment.
#pragma once

#include <unordered_map>

#include "incremental/view_plan.hpp"
#include "plan/build.hpp"

namespace upwell {

class Rules;

// How a Stored node's change is found.
class StateRule {
public:
    virtual ~StateRule() = default;
    virtual std::string summary() const = 0;
    // No row is in the result twice.
    virtual NodePtr change(Rules& rules, const NodePtr& stored) const = 0;
    // A Scan of the state that the change is applied to.
    virtual NodePtr applied(Rules& rules, const NodePtr& stored) const;
};

// Asks for the rows of a node in which `value <comparison> probe`.
struct Match {
    // Over the node.
    Expr value;
    Comparison comparison = Comparison::COMPARE_NOT_DISTINCT_FROM;
    // Over the rows that ask.
    Expr probe;
    // Whether a NULL probe leaves this end of a range open.
    bool null_is_open = false;

    // Over the rows that ask, given where the node's columns are among them.
    Expr condition(const Exprs& columns) const;
};
using Matches = std::vector<Match>;

// The same matches, each over the given input of a projection.
Matches substitute(Matches matches, const Exprs& values);

// A node that is only filters and projections over stored rows, so that an index can stand in for it.
struct StoredRows {
    // A Scan or a Stored.
    NodePtr leaf;
    RelationPtr relation;
    // Both are over the relation's columns.
    Exprs values;
    Exprs conditions;
};

// A filter or a probe that leaves at most this share of its rows is worth doing before dearer work.
inline constexpr double kSelectiveShare = 0.25;

// The weight of a change.
inline Expr weight_of(const NodePtr& change) { return change->last(); }
// Rows as a change.
NodePtr weighted(const NodePtr& rows, const Exprs& values, int64_t weight);
ColumnSet columns_used(const Exprs& values);
// The input's last `count` columns.
Exprs last_columns(const NodePtr& rows, idx_t count);

class Rules {
public:
    Rules(const Functions& functions, Statistics& statistics, StrayPairs stray_pairs);

    const Functions& functions() const { return functions_; }
    StrayPairs stray_pairs() const { return stray_pairs_; }

    // rules.cpp

    // New rows less old rows: the node's columns and a weight. A row may be in it several times.
    NodePtr change(const NodePtr& node);
    NodePtr evaluate(const NodePtr& node, Moment moment);
    // One row for each distinct one, with the sum of its weights, unless that is zero.
    NodePtr consolidate(const NodePtr& change) const;
    // The rows of the first that are not in the second, less the reverse.
    NodePtr difference(const NodePtr& now, const NodePtr& before) const;

    // lookup.cpp

    // Each left row beside each matching row of the node. Indexes are used wherever the matches allow.
    NodePtr lookup(const NodePtr& left, const NodePtr& node, const Matches& matches, Moment moment);
    // About how many rows lookup() would give for one, or nothing if it would read the node whole.
    std::optional<double> fan_out(const NodePtr& node, const Matches& matches);

    // stored_rows.cpp

    std::optional<StoredRows> as_stored_rows(const NodePtr& node) const;
    // A Scan, of no columns, of a Scan or a Stored.
    NodePtr stored_rows_at(const NodePtr& leaf, Moment moment);
    // The Scan after the change, in which no row is twice.
    NodePtr apply(const NodePtr& scan, const NodePtr& change) const;
    // Keys for a probe from equalities.
    static std::vector<Probe::Key> keys_for(const StoredRows& rows, const Matches& matches);
    // Whether at most one of the stored rows has any values of these keys.
    static bool are_unique(const StoredRows& rows, const std::vector<Probe::Key>& keys);
    // The left rows beside the stored rows' values, or beside what else the probe asks for.
    NodePtr probe(const NodePtr& left, const StoredRows& rows, Moment moment, Probe probe);
    // The best index for the matches, if any, and those of them that it leaves to be tested.
    std::optional<std::pair<Probe, Matches>> choose_index(const StoredRows& rows, const Matches& matches);

private:
    NodePtr derive_change(const NodePtr& node);
    bool are_few_of_many(const StoredRows& rows);
    NodePtr derive_lookup(const NodePtr& left, const NodePtr& node, const Matches& matches, Moment moment);
    std::optional<double> derive_fan_out(const NodePtr& node, const Matches& matches);

    const Functions& functions_;
    Statistics& statistics_;
    StrayPairs stray_pairs_;
    std::unordered_map<uint64_t, NodePtr> changes_;
    std::map<std::pair<uint64_t, Moment>, NodePtr> evaluations_;
    std::unordered_map<uint64_t, NodePtr> applied_;
    std::unordered_map<std::string, NodePtr> lookups_;
    std::unordered_map<std::string, std::optional<double>> fan_outs_;
};

// The left rows joined to whole inputs, with a note that says so. Nothing is read if there is no left row.
NodePtr read_whole(const NodePtr& left, const Nodes& inputs, const Exprs& conditions, std::string_view why);
// Matches each value to the left column of the same position.
Matches same_keys(const Exprs& values, const NodePtr& left);

// The rules for the operators without state, each in the file of its name. An `append` gives the left rows, in which
// `columns` are those of the node's first input, and after them the columns that the node adds.

NodePtr linear_change(Rules& rules, const NodePtr& node);
NodePtr linear_append(const NodePtr& left, const Node& node, const Exprs& columns);

// Right only once the columns that are not wanted have been projected away.
NodePtr join_change(Rules& rules, const NodePtr& node, const ColumnSet& wanted);
NodePtr join_lookup(Rules& rules, const NodePtr& left, const NodePtr& node, const Matches& matches, Moment moment);

// A Filter over an Exists as an inner join, or null if it is none.
NodePtr semi_join_as_join(Rules& rules, const NodePtr& node);
NodePtr exists_change(Rules& rules, const NodePtr& node);
NodePtr exists_append(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment);

NodePtr threshold_change(Rules& rules, const NodePtr& node);
NodePtr threshold_append(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment);

NodePtr as_of_change(Rules& rules, const NodePtr& node);
NodePtr as_of_append(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment);

// The change of the node's first input, with the node's own columns as they are now.
NodePtr carry_change(Rules& rules, const NodePtr& node);
NodePtr append_own(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment);

}  // namespace upwell
