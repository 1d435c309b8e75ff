// An expression over a node's output is traced to one over an input if a row of that input alters only output rows
// for which the two are equal.
#include "incremental/partition_lineage.hpp"

#include <duckdb/planner/expression/bound_window_expression.hpp>

#include "plan/build.hpp"
#include "plan/exactness.hpp"

namespace upwell {
namespace {

bool is_within(const Expr& value, idx_t first, idx_t end) {
    return columns_of(*value).empty() || uses_only(value, first, end);
}

// Whether it is the same for all rows that agree on the keys.
bool follows_from(const Expr& value, const Exprs& keys) {
    const auto rest = rewrite(*value, [&](const duckdb::Expression& part) -> Expr {
        const auto is_part = [&](const Expr& key) { return signature(*key) == signature(part); };
        return compares_exactly(part.return_type) && std::ranges::any_of(keys, is_part) ? null_of(part.return_type)
                                                                                        : nullptr;
    });
    return columns_of(*rest).empty();
}

// The same value over one input of a join, as far as its equalities give that.
Expr carried_to(const Expr& value, const Exprs& conditions, idx_t first, idx_t end) {
    const auto carried = rewrite(*value, [&](const duckdb::Expression& part) -> Expr {
        for (const auto& condition : conditions) {
            const auto test = as_comparison(*condition);
            if (!test || !is_equality(test->comparison) || !compares_exactly(part.return_type)) continue;
            for (const auto& sides : {*test, test->flipped()}) {
                if (uses_only(sides.right, first, end) && signature(*sides.left) == signature(part)) return sides.right;
            }
        }
        return nullptr;
    });
    return is_within(carried, first, end) ? shift(carried, -static_cast<int64_t>(first)) : nullptr;
}

// Null if there is none.
Expr over_input(const Node& node, const Expr& value, size_t input, idx_t first) {
    const auto end = first + node.inputs[input]->width();
    const auto from_left = [&](const Exprs& conditions) {
        return is_within(value, 0, node.inputs[0]->width()) ? carried_to(value, conditions, first, end) : nullptr;
    };
    const auto if_same_for = [&](const Exprs& keys) { return follows_from(value, keys) ? value : nullptr; };
    return std::visit(
        Overloaded{
            [&](const Filter&) { return value; },
            [&](const Union&) { return value; },
            [&](const Repeat&) { return value; },
            [&](const Project& it) { return substitute(value, it.values); },
            [&](const Expand&) { return from_left({}); },
            [&](const Threshold&) { return from_left({}); },
            [&](const Exists& it) { return from_left(it.keys); },
            [&](const AsOf& it) { return from_left(it.keys); },
            [&](const Join& it) { return carried_to(value, it.conditions, first, end); },
            [&](const OuterJoin& it) {
                return it.keeps == OuterJoin::Keeps::Left ? from_left(it.conditions) : nullptr;
            },
            [&](const Aggregate& it) {
                return if_same_for(node.columns(0, it.groups.size())) ? substitute(value, it.groups) : nullptr;
            },
            [&](const Window& it) {
                return if_same_for(shared(it.functions[0]->Cast<duckdb::BoundWindowExpression>().partitions));
            },
            [&](const Top& it) { return if_same_for(it.partition); },
            [](const auto&) { return Expr(); },
        },
        node.op);
}

class Lineage {
public:
    Lineage(const Functions& functions, const LogicalType& type)
        : functions_(functions),
          type_(type),
          found_{no_rows({{"partition", type}, {"source", LogicalType::VARCHAR}})} {}

    void trace(const NodePtr& node, const Expr& value) {
        if (!seen_.emplace(node->digest, value ? signature(*value) : "").second) return;
        if (const auto* scan = node->as<Scan>()) return add(*node, *scan, value);
        idx_t first = 0;
        for (size_t input = 0; input < node->inputs.size(); first += node->inputs[input++]->width())
            trace(node->inputs[input], value ? over_input(*node, value, input, first) : nullptr);
    }

    NodePtr result() const {
        const auto all = union_all(found_);
        return distinct(all, all->columns());
    }

private:
    // A row that was only rewritten is no change.
    void add(const Node& node, const Scan& scan, const Expr& value) {
        const auto changes = make_node(Changes{scan.relation, scan.columns}, {});
        const auto sums =
            aggregate(changes, functions_.identity(node.columns()), {functions_.aggregate("sum", {changes->last()})});
        const auto rows =
            filter(sums, {compare(cast(sums->last(), LogicalType::BIGINT), Comparison::COMPARE_NOTEQUAL, bigint(0))});
        found_.push_back(project(rows, value ? Exprs{cast(value, type_), null_of(LogicalType::VARCHAR)}
                                             : Exprs{null_of(type_), constant(scan.relation->name)}));
    }

    const Functions& functions_;
    LogicalType type_;
    Nodes found_;
    std::set<std::pair<uint64_t, std::string>> seen_;
};

}  // namespace

NodePtr changed_partitions(const Functions& functions, const NodePtr& plan, idx_t column, const LogicalType& type) {
    Lineage lineage(functions, type);
    lineage.trace(plan, plan->column(column));
    return lineage.result();
}

}  // namespace upwell
