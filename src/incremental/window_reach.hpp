// How far from its own row a window function looks. Private to this folder.
#pragma once

#include "plan/functions.hpp"

namespace duckdb {
class BoundWindowExpression;
}

namespace upwell {

// Taking all the steps one after another, from a row's peers, gets at least as far as any of the functions looks.
struct Reach {
    // Over this many rows, of those that pass the condition if there is one.
    struct Rows {
        idx_t count = 0;
        Expr only;
    };

    bool is_unbounded = false;
    std::vector<Rows> rows;
    // Each is the offset of a RANGE frame.
    Exprs distances;

    bool is_none() const { return !is_unbounded && rows.empty() && distances.empty(); }
};

struct WindowReach {
    Reach back;
    Reach ahead;

    void add(const duckdb::BoundWindowExpression& call);
};

// Whether the frame runs from the first row to the current row or its last peer.
bool is_running(const duckdb::BoundWindowExpression& call);
// Whether the result would change if the order told more rows apart.
bool sees_peers(const duckdb::BoundWindowExpression& call);

}  // namespace upwell
