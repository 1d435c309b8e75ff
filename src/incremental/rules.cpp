#include "incremental/rules.hpp"

#include "base/error.hpp"

namespace upwell {
namespace {

NodePtr no_change(const Node& node) { return no_rows(concat(node.fields, {{"weight", LogicalType::BIGINT}})); }

}  // namespace

NodePtr StateRule::applied(Rules& rules, const NodePtr& stored) const {
    return rules.apply(rules.stored_rows_at(stored, Moment::Old), rules.change(stored));
}

NodePtr weighted(const NodePtr& rows, const Exprs& values, int64_t weight) {
    return project(rows, concat(values, {named(bigint(weight), "weight")}));
}

ColumnSet columns_used(const Exprs& values) {
    ColumnSet columns;
    for (const auto& value : values) columns.merge(columns_of(*value));
    return columns;
}

Exprs last_columns(const NodePtr& rows, idx_t count) { return rows->columns(rows->width() - count, rows->width()); }

Rules::Rules(const Functions& functions, Statistics& statistics, StrayPairs stray_pairs)
    : functions_(functions), statistics_(statistics), stray_pairs_(stray_pairs) {}

NodePtr Rules::change(const NodePtr& node) {
    if (const auto known = changes_.find(node->digest); known != changes_.end()) return known->second;
    auto change = derive_change(node);
    ensure(change->width() == node->width() + 1, "a change has the wrong columns");
    return changes_[node->digest] = std::move(change);
}

NodePtr Rules::derive_change(const NodePtr& node) {
    return std::visit(Overloaded{
                          [&](const Scan& op) {
                              if (op.moment != Moment::Current) return no_change(*node);
                              // A row that came, was compacted and went is in the source's change twice.
                              const auto rows = make_node(Changes{op.relation, op.columns}, {});
                              return stray_pairs_ == StrayPairs::CancelAtOnce ? consolidate(rows) : rows;
                          },
                          [&](const NoRows&) { return no_change(*node); },
                          [&](const OneRow&) { return no_change(*node); },
                          [&](const Constant&) { return no_change(*node); },
                          [&](const Now&) {
                              return union_all({weighted(evaluate(node, Moment::New), node->columns(), 1),
                                                weighted(evaluate(node, Moment::Old), node->columns(), -1)});
                          },
                          [&](const Either&) { return change(node->inputs[1]); },
                          [&](const Stored& op) { return op.rule->change(*this, node); },
                          [&](const Join&) { return join_change(*this, node, columns_used(node->columns())); },
                          [&](const Exists&) { return exists_change(*this, node); },
                          [&](const Threshold&) { return threshold_change(*this, node); },
                          [&](const AsOf&) { return as_of_change(*this, node); },
                          [&](const auto&) { return linear_change(*this, node); },
                      },
                      node->op);
}

NodePtr Rules::evaluate(const NodePtr& node, Moment moment) {
    const std::pair key(node->digest, moment);
    if (const auto known = evaluations_.find(key); known != evaluations_.end()) return known->second;
    NodePtr rows;
    if (node->is<Scan>() || node->is<Stored>()) {
        const auto stored = as_stored_rows(node).value();
        const auto handle = stored_rows_at(node, moment);
        const Scan all{stored.relation, every_position(stored.relation->schema.size()), handle->as<Scan>()->moment};
        rows = project(make_node(all, handle->inputs), stored.values);
    } else if (node->is<Now>()) {
        rows = project(one_row(), {placeholder(moment == Moment::Old ? kOldNow : kNewNow, node->fields[0].type)});
    } else if (node->is<Either>()) {
        rows = evaluate(node->inputs[0], moment);
    } else {
        rows = remake(*node, node->op,
                      mapped(node->inputs, [&](const NodePtr& input) { return evaluate(input, moment); }));
    }
    return evaluations_[key] = rows;
}

NodePtr Rules::consolidate(const NodePtr& change) const {
    const auto values = change->columns(0, change->width() - 1);
    const auto groups = values.empty() ? Exprs{boolean(true)} : functions_.identity(values);
    const auto sums = aggregate(change, groups, {functions_.aggregate("sum", {weight_of(change)})});
    const auto rows = project(sums, concat(values, {named(cast(sums->last(), LogicalType::BIGINT), "weight")}));
    return filter(rows, {compare(weight_of(rows), Comparison::COMPARE_NOTEQUAL, bigint(0))});
}

NodePtr Rules::difference(const NodePtr& now, const NodePtr& before) const {
    return consolidate(union_all({weighted(now, now->columns(), 1), weighted(before, before->columns(), -1)}));
}

NodePtr append_own(Rules& rules, const NodePtr& left, const Node& node, const Exprs& columns, Moment moment) {
    if (left->is<NoRows>()) {
        const auto own = node.fields.begin() + static_cast<ptrdiff_t>(node.inputs[0]->width());
        return no_rows(concat(left->fields, {own, node.fields.end()}));
    }
    if (node.is<Exists>()) return exists_append(rules, left, node, columns, moment);
    if (node.is<Threshold>()) return threshold_append(rules, left, node, columns, moment);
    if (node.is<AsOf>()) return as_of_append(rules, left, node, columns, moment);
    return linear_append(left, node, columns);
}

NodePtr carry_change(Rules& rules, const NodePtr& node) {
    const auto& input = node->inputs[0];
    // Probes are dear, so rows that cancel go first.
    const auto change = node->inputs.size() > 1 ? rules.consolidate(rules.change(input)) : rules.change(input);
    const auto rows = append_own(rules, change, *node, input->columns(), Moment::New);
    return project(
        rows, concat(concat(input->columns(), rows->columns(change->width(), rows->width())), {weight_of(change)}));
}

}  // namespace upwell
