#include "plan/build.hpp"

#include <duckdb/planner/expression/bound_reference_expression.hpp>

namespace upwell {
namespace {

NodePtr or_no_rows(const NodePtr& node) {
    return std::ranges::any_of(node->inputs, &Node::is<NoRows>) ? no_rows(node->fields) : node;
}

// Merging two projections must not compute anything twice.
bool can_merge(const Exprs& outer, const Exprs& inner) {
    std::vector<size_t> uses(inner.size());
    for (const auto& value : outer) {
        contains(*value, [&](const duckdb::Expression& part) {
            if (part.GetExpressionClass() == duckdb::ExpressionClass::BOUND_REF) {
                uses.at(part.Cast<duckdb::BoundReferenceExpression>().index)++;
            }
            return false;
        });
    }
    for (idx_t i = 0; i < inner.size(); i++) {
        if (uses[i] > 1 && !as_column(inner[i]) && !as_constant(*inner[i])) return false;
    }
    return true;
}

}  // namespace

NodePtr no_rows(const Fields& fields) { return make_node(NoRows{}, {}, fields); }

NodePtr one_row() { return make_node(OneRow{}, {}, {{"row", LogicalType::BOOLEAN}}); }

NodePtr scan(RelationPtr relation, Moment moment) {
    auto columns = every_position(relation->schema.size());
    return make_node(Scan{std::move(relation), std::move(columns), moment}, {});
}

NodePtr filter(const NodePtr& input, const Exprs& conditions) {
    auto tests = conjuncts(conditions);
    if (tests.empty() || input->is<NoRows>()) return input;
    const auto never_holds = [](const Expr& test) { return as_constant(*test) || is_null_without(*test, 0, 0); };
    if (std::ranges::any_of(tests, never_holds)) return no_rows(input->fields);
    std::ranges::stable_partition(tests, [](const Expr& test) { return !can_fail(*test); });
    return make_node(Filter{std::move(tests)}, {input});
}

NodePtr project(const NodePtr& input, Exprs values) {
    if (values.empty()) values = {boolean(true)};
    bool keeps_all = values.size() == input->width();
    for (idx_t i = 0; keeps_all && i < values.size(); i++) {
        keeps_all = as_column(values[i]) == i && values[i]->return_type == input->fields[i].type;
    }
    if (keeps_all) return input;
    const auto* inner = input->as<Project>();
    if (inner == nullptr || !can_merge(values, inner->values)) {
        return or_no_rows(make_node(Project{std::move(values)}, {input}));
    }
    for (auto& value : values) {
        const auto name = value->GetAlias();
        value = substitute(value, inner->values);
        if (!name.empty()) value = named(value, name);
    }
    return project(input->inputs[0], std::move(values));
}

NodePtr extend(const NodePtr& input, const Exprs& values) { return project(input, concat(input->columns(), values)); }

NodePtr first_columns(const NodePtr& input, idx_t count) { return project(input, input->columns(0, count)); }

NodePtr union_all(const Nodes& inputs) {
    Nodes kept = inputs;
    std::erase_if(kept, [](const NodePtr& input) { return input->is<NoRows>(); });
    if (kept.size() > 1) return make_node(Union{}, std::move(kept));
    return kept.empty() ? inputs.at(0) : kept[0];
}

NodePtr join(const Nodes& inputs, const Exprs& conditions) {
    if (inputs.size() == 1) return filter(inputs[0], conditions);
    return or_no_rows(make_node(Join{conjuncts(conditions)}, inputs));
}

NodePtr aggregate(const NodePtr& input, const Exprs& groups, const Exprs& aggregates) {
    if (groups.empty() && aggregates.empty()) return one_row();
    const auto node = make_node(Aggregate{groups, aggregates}, {input});
    return groups.empty() ? node : or_no_rows(node);
}

NodePtr distinct(const NodePtr& input, const Exprs& values) {
    return aggregate(input, values.empty() ? Exprs{boolean(true)} : values, {});
}

Exprs columns_after(const Node& left, const Node& right) {
    Exprs columns;
    for (idx_t i = 0; i < right.width(); i++) columns.push_back(column(left.width() + i, right.fields[i].type));
    return columns;
}

Exprs nulls_like(const Node& node) {
    return mapped(node.fields, [](const Field& field) { return named(null_of(field.type), field.name); });
}

Exprs same_values(const Exprs& left, const Exprs& right, idx_t left_width) {
    Exprs conditions;
    for (idx_t i = 0; i < left.size(); i++) {
        conditions.push_back(compare(left[i], Comparison::COMPARE_NOT_DISTINCT_FROM,
                                     shift(right.at(i), static_cast<int64_t>(left_width))));
    }
    return conditions;
}

std::vector<Compared> split_sides(const Exprs& conditions, idx_t left_width) {
    return mapped(conditions, [&](const Expr& condition) {
        auto sides = as_comparison(*condition).value();
        sides.right = shift(sides.right, -static_cast<int64_t>(left_width));
        return sides;
    });
}

}  // namespace upwell
