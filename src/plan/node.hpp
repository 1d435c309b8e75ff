// The relational plan: an immutable DAG of operators over bags of rows.
//
// An operator's expressions see the columns of all its inputs, side by side. A change is an ordinary bag whose last
// column is a BIGINT weight, so the plan of a view and the plan of its change are made of the same operators.
#pragma once

#include <variant>

#include "plan/expr.hpp"
#include "table/snapshot.hpp"

namespace duckdb {
class LogicalGet;
class LogicalOperator;
}  // namespace duckdb

namespace upwell {

struct Node;
using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;
class StateRule;

struct Field {
    // For EXPLAIN only.
    std::string name;
    LogicalType type;
};
using Fields = std::vector<Field>;

// Rows that are kept in the lake.
struct Relation {
    enum class Kind : uint8_t { Source, State, View };

    Kind kind = Kind::Source;
    std::string id;
    std::string name;
    Schema schema;
    // No two rows agree on these columns.
    std::optional<Positions> key;
};
using RelationPtr = std::shared_ptr<const Relation>;

// A view's plan says Current. A change plan reads what was there at the last refresh, or what is there now.
enum class Moment : uint8_t { Current, Old, New };

// The leaves.

// With an input, which is an Apply, it reads the state as that leaves it.
struct Scan {
    RelationPtr relation;
    Positions columns;
    Moment moment = Moment::Current;
};
struct NoRows {};
struct OneRow {};
// A part of the query that reads nothing, such as VALUES or range(). DuckDB runs it as it is.
struct Constant {
    std::shared_ptr<const duckdb::LogicalOperator> plan;
    uint64_t digest = 0;
};
// One row that holds the time of the refresh.
struct Now {};
// The last round of the Recursive or Iterate with this id.
struct Work {
    idx_t id = 0;
    // All the rounds so far instead, as `recurring.name` asks.
    bool is_recurring = false;
};

// Row by row.

// The conditions are tested in order.
struct Filter {
    Exprs conditions;
};
struct Project {
    Exprs values;
};
struct Union {};
struct Repeat {
    Expr count;
};
// Each row beside those that a table function makes of it. Without a function, the arguments are unnested together.
struct Expand {
    Exprs arguments;
    std::shared_ptr<const duckdb::LogicalGet> function;
};

// Joins.

// Inner, of any number of inputs.
struct Join {
    Exprs conditions;
};
struct OuterJoin {
    enum class Keeps : uint8_t { Left, Both };
    Keeps keeps = Keeps::Left;
    Exprs conditions;
};
// Each left row, and whether some right row has its keys. Each key is an equality: left side, then right side.
struct Exists {
    Exprs keys;
};
// Each left row, and the result of an inequality between it and the right input, which is one row of one column.
struct Threshold {
    Expr test;
};
// An inner join of each left row to the right row whose span of time holds it. The spans of one key do not overlap.
struct AsOf {
    Exprs keys;
    // The left time against the right time.
    Expr starts;
    // Where the right row's span ends, or NULL for never.
    Expr until;
};

// Many rows at once.

// Without groups it gives exactly one row.
struct Aggregate {
    Exprs groups;
    Exprs aggregates;
};
// Appends the functions, which share one partitioning.
struct Window {
    Exprs functions;
};
// The first rows of each partition.
struct Top {
    enum class Ties : uint8_t { Cut, Kept };
    Exprs partition;
    Orderings order;
    idx_t limit = 0;
    Ties ties = Ties::Cut;
};
// The inputs are the base and the step.
struct Recursive {
    enum class Kind : uint8_t {
        // UNION ALL. The last column counts the steps.
        Bag,
        // UNION. After each new row, the step gives the row that it came from.
        Set,
        // USING KEY, and any step that does not take its rows one by one.
        Opaque,
    };
    idx_t id = 0;
    Kind kind = Kind::Bag;
    bool keeps_duplicates = false;
    Exprs keys;
};

// What preparing a view's plan for maintenance adds.

// The rows of the first input, kept as state. The other inputs are what the rule reads besides.
struct Stored {
    RelationPtr relation;
    std::shared_ptr<const StateRule> rule;
};
// Two forms of the same rows: the first is the quicker to compute whole, and the second has rules for its change.
struct Either {};

// What only change plans hold.

// The rows that left and entered a source.
struct Changes {
    RelationPtr relation;
    Positions columns;
};
// Joins each left row to the stored rows that an index finds for it. The second input is a Scan.
struct Probe {
    enum class Output : uint8_t {
        Matches,
        // A row with no match comes once, with NULLs. A last column tells whether there was one.
        MatchesOrNulls,
        // Appends only whether there is a match.
        Whether,
        // Appends only where the match is stored.
        Location,
    };
    struct Key {
        Expr value;
        Expr indexed;
        bool null_matches = false;
    };
    // A sort key, compared with as many bytes of the indexed one as it has. NULL matches nothing.
    struct Bound {
        Expr value;
        bool inclusive = true;
    };

    // Key::indexed, order, reach, only and filter are over the relation's columns, and all else is over the left row.
    std::vector<Key> keys;
    // A sort key. With one the index is ordered, and matches come in that order.
    Expr order;
    // A second sort key, by which an ordered index passes over most rows whose reach is below `least_reach`. With
    // both, a probe finds the intervals that hold a point.
    Expr reach;
    Expr least_reach;
    // Rows that fail these are not in the index.
    Exprs only;
    // Tested on the rows found. An ordered probe that skips or limits has none.
    Exprs filter;
    Bound lower;
    Bound upper;
    duckdb::OrderType direction = duckdb::OrderType::ASCENDING;
    idx_t skip = 0;
    Expr limit;
    Output output = Output::Matches;
    Positions columns;
    // Matches for each left row, as far as the planner can tell.
    double fan_out = 1;
};
// Changes a state or the view, and gives no rows. The inputs are a Scan of it, a change in which no row repeats, and
// the locations of the rows that this change retracts.
struct Apply {
    RelationPtr relation;
};
// Feeds the first input, and then what the second makes of it, to Work until no row is left. Gives all that it fed.
struct Iterate {
    idx_t id = 0;
    // With one, the rows are a change and are fed by rising level. Without, each distinct row is fed once.
    std::optional<idx_t> level;
};
// Passes its rows on. If there are any, the refresh did work that does not follow the change, for this reason.
struct Note {
    std::string text;
};

using Operator = std::variant<Scan, NoRows, OneRow, Constant, Now, Work, Filter, Project, Union, Repeat, Expand, Join,
                              OuterJoin, Exists, Threshold, AsOf, Aggregate, Window, Top, Recursive, Stored, Either,
                              Changes, Probe, Apply, Iterate, Note>;

struct Node {
    Operator op;
    Nodes inputs;
    Fields fields;
    // Equal for nodes that give the same rows, in any process.
    uint64_t digest = 0;
    // The ids of the Work leaves below whose loop is above.
    std::set<idx_t> open_loops;
    // Whether an operator that only change plans hold gives rows to this one.
    bool follows_change = false;
    // Whether a Scan does.
    bool scans = false;
    bool has_one_row = false;

    template <class T>
    const T* as() const {
        return std::get_if<T>(&op);
    }
    template <class T>
    bool is() const {
        return std::holds_alternative<T>(op);
    }
    idx_t width() const { return fields.size(); }
    Expr column(idx_t position) const;
    Exprs columns(idx_t first, idx_t end) const;
    Exprs columns() const { return columns(0, width()); }
    Expr last() const { return column(width() - 1); }
    duckdb::vector<LogicalType> types() const;
};

// `own` gives the fields that follow neither from the operator nor from its inputs: those of a leaf or an Expand.
NodePtr make_node(Operator op, Nodes inputs, const Fields& own = {});
// The same node with another operator of its kind, or other inputs.
NodePtr remake(const Node& node, Operator op, Nodes inputs);

// How many of the first inputs have their columns at the start of the output.
size_t inputs_passed_on(const Node& node);
// Visits the expressions that are over the inputs' columns.
void each_expr(Operator& op, const std::function<void(Expr&)>& visit);
// Each node once, after all its inputs.
Nodes inputs_first(const Nodes& roots);

Fields fields_of(const Relation& relation, const Positions& columns);

template <class... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};

}  // namespace upwell
