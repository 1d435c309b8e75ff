// Which rows of a window's partitions a change bears on. Private to this folder.
#pragma once

#include "incremental/rules.hpp"
#include "incremental/window_reach.hpp"

namespace upwell {

struct WindowLayout {
    Exprs partition;
    Orderings order;
    WindowReach reach;
    // Whether some function carries a total forward, so that a change reaches every later row.
    bool carries_total = false;
    // The state's rows are indexed by this, which starts with the sort key of `order`.
    Expr stored_order;

    bool is_whole() const { return order.empty() || (reach.back.is_unbounded && reach.ahead.is_unbounded); }
};

// The columns of a span, after those of its partition. Each is a sort key, and the ends are included.
enum SpanColumn : uint8_t { kFirstRead, kFirstRedone, kLastRedone, kLastRead };

// Spans of the stored rows that do not overlap. The results to redo hold every changed row, and depend only on the
// rows to read. If the layout carries a total, a partition has one span.
NodePtr window_spans(Rules& rules, const WindowLayout& layout, const StoredRows& state, const NodePtr& change);

// An ordered probe of the state by the partition in the first columns of `left`.
Probe partition_probe(const WindowLayout& layout, const StoredRows& state, const NodePtr& left);

}  // namespace upwell
