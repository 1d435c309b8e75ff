// Plans as text, one operator a line.
#pragma once

#include "plan/node.hpp"

namespace upwell {

std::string to_text(const Expr& expr, const Fields& fields);
// What an index holds, as in "hash index on orders (orders.id)".
std::string index_text(const Probe& probe, const Relation& relation);

// A node that several others read is printed once, with a number by which the rest refer to it.
struct PrintStyle {
    // What to add to a node's line.
    std::function<std::string(const Node&)> remark;
    // Which inputs to show, if not all.
    std::function<Nodes(const Node&)> inputs;
};
std::string print(const Nodes& roots, const PrintStyle& style = {});

// Tells the node's operator from any that does something else. Names play no part.
std::string signature(const Node& node);

}  // namespace upwell
