#include "plan/node.hpp"

#include <duckdb/planner/expression/list.hpp>
#include <numeric>
#include <unordered_set>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "plan/collation.hpp"
#include "plan/print.hpp"

namespace upwell {
namespace {

std::string name_of(const duckdb::Expression& expr, const Fields& inputs) {
    using enum duckdb::ExpressionClass;
    if (expr.GetExpressionClass() != BOUND_REF && expr.HasAlias()) return expr.GetAlias();
    const auto columns = columns_of(expr);
    const auto subject = columns.empty() ? "" : inputs.at(*columns.begin()).name;
    switch (expr.GetExpressionClass()) {
        case BOUND_REF: return expr.HasAlias() ? expr.GetAlias() : subject;
        case BOUND_CAST: return subject.empty() ? "constant" : subject;
        case BOUND_AGGREGATE:
            return fmt::format("{}({})", expr.Cast<duckdb::BoundAggregateExpression>().function.name, subject);
        case BOUND_WINDOW: {
            const auto& aggregate = expr.Cast<duckdb::BoundWindowExpression>().aggregate;
            return aggregate ? aggregate->name
                             : duckdb::StringUtil::Lower(duckdb::ExpressionTypeToString(expr.GetExpressionType()));
        }
        default: return columns.empty() ? "constant" : "value";
    }
}

Fields computed_fields(const Exprs& exprs, const Fields& inputs) {
    return mapped(exprs, [&](const Expr& expr) { return Field{name_of(*expr, inputs), expr->return_type}; });
}

Fields probe_fields(const Probe& probe, const Relation& relation) {
    if (probe.output == Probe::Output::Whether) return {{"found", LogicalType::BOOLEAN}};
    if (probe.output == Probe::Output::Location) return {{"location", LogicalType::BIGINT}};
    const auto fields = fields_of(relation, probe.columns);
    return probe.output == Probe::Output::Matches ? fields : concat(fields, {{"found", LogicalType::BOOLEAN}});
}

Fields added_fields(const Node& node, const Fields& inputs, const Fields& own) {
    return std::visit(
        Overloaded{
            [&](const Scan& op) { return fields_of(*op.relation, op.columns); },
            [&](const Changes& op) {
                return concat(fields_of(*op.relation, op.columns), {{"weight", LogicalType::BIGINT}});
            },
            [&](const Project& op) { return computed_fields(op.values, inputs); },
            [&](const Aggregate& op) { return computed_fields(concat(op.groups, op.aggregates), inputs); },
            [&](const Window& op) { return computed_fields(op.functions, inputs); },
            [&](const Exists&) { return Fields{{"exists", LogicalType::BOOLEAN}}; },
            [&](const Threshold&) { return Fields{{"passes", LogicalType::BOOLEAN}}; },
            [&](const Probe& op) { return probe_fields(op, *node.inputs[1]->as<Scan>()->relation); },
            [&](const auto&) { return own; },
        },
        node.op);
}

bool has_one_row(const Node& node) {
    if (const auto* aggregate = node.as<Aggregate>()) return aggregate->groups.empty();
    if (node.is<Join>()) return std::ranges::all_of(node.inputs, &Node::has_one_row);
    if (node.is<Project>() || node.is<Window>() || node.is<Exists>() || node.is<Threshold>() || node.is<Stored>() ||
        node.is<Either>()) {
        return node.inputs[0]->has_one_row;
    }
    return node.is<OneRow>() || node.is<Now>();
}

void check_types(Node& node, const Fields& inputs) {
    each_expr(node.op, [&](Expr& expr) {
        contains(*expr, [&](const duckdb::Expression& part) {
            if (part.GetExpressionClass() != duckdb::ExpressionClass::BOUND_REF) return false;
            const auto position = part.Cast<duckdb::BoundReferenceExpression>().index;
            ensure(position < inputs.size() && inputs[position].type.InternalType() == part.return_type.InternalType(),
                   "an expression does not fit its operator's input");
            return false;
        });
    });
    if (!node.is<Union>()) return;
    for (const auto& input : node.inputs) ensure(input->types() == node.types(), "the inputs of a union differ");
}

}  // namespace

Expr Node::column(idx_t position) const { return upwell::column(position, fields.at(position).type); }

Exprs Node::columns(idx_t first, idx_t end) const {
    Exprs result;
    for (idx_t i = first; i < end; i++) result.push_back(column(i));
    return result;
}

duckdb::vector<LogicalType> Node::types() const {
    duckdb::vector<LogicalType> result;
    for (const auto& field : fields) result.push_back(field.type);
    return result;
}

NodePtr make_node(Operator op, Nodes inputs, const Fields& own) {
    auto node = std::make_shared<Node>(std::move(op), std::move(inputs));
    Fields visible;
    for (size_t i = 0; i < node->inputs.size(); i++) {
        const auto& input = *node->inputs[i];
        visible = concat(std::move(visible), input.fields);
        if (i < inputs_passed_on(*node)) node->fields = visible;
        node->open_loops.insert(input.open_loops.begin(), input.open_loops.end());
        node->follows_change |= input.follows_change && !node->is<Scan>();
        node->scans |= input.scans && !(node->is<Probe>() && i == 1);
    }
    node->scans |= node->is<Scan>();
    check_types(*node, visible);
    for (const auto& [name, type] : added_fields(*node, visible, own))
        node->fields.push_back({name, without_collation(type)});
    node->has_one_row = has_one_row(*node);
    node->follows_change |= node->is<Changes>() || node->is<Probe>() || node->is<Iterate>() || node->is<Note>();
    if (const auto* work = node->as<Work>()) node->open_loops.insert(work->id);
    if (const auto* loop = node->as<Recursive>()) node->open_loops.erase(loop->id);
    if (const auto* loop = node->as<Iterate>()) node->open_loops.erase(loop->id);

    auto identity = signature(*node);
    for (const auto& field : own) identity += field.type.ToString();
    for (const auto& input : node->inputs) identity += fmt::format(" {:x}", input->digest);
    node->digest = digest(identity);
    return node;
}

NodePtr remake(const Node& node, Operator op, Nodes inputs) {
    const auto passed = node.is<Expand>() ? node.inputs[0]->width() : 0;
    const bool has_own = node.is<Expand>() || (node.inputs.empty() && !node.is<Scan>() && !node.is<Changes>());
    const auto first = has_own ? node.fields.begin() + static_cast<ptrdiff_t>(passed) : node.fields.end();
    return make_node(std::move(op), std::move(inputs), {first, node.fields.end()});
}

size_t inputs_passed_on(const Node& node) {
    if (node.is<Join>() || node.is<OuterJoin>() || node.is<AsOf>()) return node.inputs.size();
    return node.inputs.empty() || node.is<Scan>() || node.is<Project>() || node.is<Aggregate>() || node.is<Apply>() ? 0
                                                                                                                    : 1;
}

void each_expr(Operator& op, const std::function<void(Expr&)>& visit) {
    const Overloaded one{[&](Expr& expr) {
                             if (expr) visit(expr);
                         },
                         [&](Exprs& exprs) { std::ranges::for_each(exprs, visit); }};
    const auto each = [&](auto&... parts) { (one(parts), ...); };
    std::visit(Overloaded{
                   [&](Filter& it) { each(it.conditions); },
                   [&](Project& it) { each(it.values); },
                   [&](Repeat& it) { each(it.count); },
                   [&](Expand& it) { each(it.arguments); },
                   [&](Join& it) { each(it.conditions); },
                   [&](OuterJoin& it) { each(it.conditions); },
                   [&](Exists& it) { each(it.keys); },
                   [&](Threshold& it) { each(it.test); },
                   [&](AsOf& it) { each(it.keys, it.starts, it.until); },
                   [&](Aggregate& it) { each(it.groups, it.aggregates); },
                   [&](Window& it) { each(it.functions); },
                   [&](Recursive& it) { each(it.keys); },
                   [&](Top& it) {
                       each(it.partition);
                       for (auto& ordering : it.order) each(ordering.value);
                   },
                   [&](Probe& it) {
                       for (auto& key : it.keys) each(key.value);
                       each(it.lower.value, it.upper.value, it.least_reach, it.limit);
                   },
                   [](auto&) {},
               },
               op);
}

Nodes inputs_first(const Nodes& roots) {
    Nodes order;
    std::unordered_set<const Node*> seen;
    const std::function<void(const NodePtr&)> visit = [&](const NodePtr& node) {
        if (!seen.insert(node.get()).second) return;
        std::ranges::for_each(node->inputs, visit);
        order.push_back(node);
    };
    std::ranges::for_each(roots, visit);
    return order;
}

Fields fields_of(const Relation& relation, const Positions& columns) {
    return mapped(columns, [&](idx_t position) {
        const auto& column = relation.schema.at(position);
        const bool is_source = relation.kind == Relation::Kind::Source;
        return Field{is_source ? relation.name + "." + column.name : column.name, column.type};
    });
}

}  // namespace upwell
