// Where rows come from, and what is done to them one by one.
#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>
#include <duckdb/planner/expression/bound_unnest_expression.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "plan/translator.hpp"
#include "table/scan.hpp"

namespace upwell {

using duckdb::LogicalOperator;

Scope Translator::constant_rows(LogicalOperator& op) {
    duckdb::MemoryStream stream;
    duckdb::BinarySerializer::Serialize(op, stream);
    const std::string_view bytes(duckdb::const_char_ptr_cast(stream.GetData()), stream.GetPosition());
    Fields fields;
    for (const auto& type : op.types) fields.push_back({fmt::format("constant{}", fields.size() + 1), type});
    return named_scope(
        op, make_node(Constant{std::unique_ptr<LogicalOperator>(op.Copy(context_)), digest(bytes)}, {}, fields));
}

Scope Translator::table(LogicalOperator& op) {
    auto& get = op.Cast<duckdb::LogicalGet>();
    const auto& ids = get.GetColumnIds();
    if (const auto rows = scanned_rows(get)) {
        Scope scope{scan(source_of_(*rows), Moment::Current)};
        for (idx_t i = 0; i < ids.size(); i++) {
            // For a scan of no column, DuckDB picks a virtual one that nothing uses.
            if (ids[i].IsVirtualColumn()) continue;
            scope.values[{get.table_index, i}] = scope.node->column(ids[i].GetPrimaryIndex());
        }
        return scope;
    }

    auto scope = translate(*op.children.at(0));
    auto arguments = outputs(scope, *op.children[0]);
    arguments.resize(arguments.size() - get.projected_input.size());
    auto children = std::move(get.children);
    auto passed_on = std::move(get.projected_input);
    const std::shared_ptr<const LogicalOperator> function = std::unique_ptr<LogicalOperator>(get.Copy(context_));
    get.children = std::move(children);
    get.projected_input = std::move(passed_on);

    Fields fields;
    for (const auto& id : ids) fields.push_back({get.GetColumnName(id), get.GetColumnType(id)});
    const auto first = scope.node->width();
    scope.node = make_node(Expand{arguments, std::static_pointer_cast<const duckdb::LogicalGet>(function)},
                           {scope.node}, fields);
    scope.name(LogicalOperator::GenerateColumnBindings(get.table_index, ids.size()), first);
    scope.order.clear();
    return scope;
}

Scope Translator::values(LogicalOperator& op) {
    const auto input = translate(*op.children[0]);
    return named_scope(op, union_all(mapped(op.Cast<duckdb::LogicalExpressionGet>().expressions, [&](const auto& row) {
                           auto scope = input;
                           const auto values = resolve(scope, row);
                           return project(scope.node, values);
                       })));
}

Scope Translator::projection(LogicalOperator& op) {
    auto input = translate(*op.children[0]);
    Exprs values;
    const auto add = [&](const Expr& value) {
        values.push_back(value);
        return column(values.size() - 1, value->return_type);
    };
    Scope scope;
    const auto bindings = op.GetColumnBindings();
    for (idx_t i = 0; i < bindings.size(); i++) {
        const auto value = input.bind(*op.expressions[i]);
        scope.values[bindings[i]] = is_scalar(*value) ? value : add(scalars_.attach(input, value));
    }
    for (const auto& ordering : input.order)
        scope.order.push_back({add(ordering.value), ordering.direction, ordering.nulls});
    scope.parent = mapped(input.parent, add);
    scope.node = project(input.node, values);
    return scope;
}

Scope Translator::unnest(LogicalOperator& op) {
    auto scope = translate(*op.children[0]);
    Exprs lists;
    Fields fields;
    for (const auto& expr : op.expressions) {
        lists.push_back(resolve(scope, *expr->Cast<duckdb::BoundUnnestExpression>().child));
        fields.push_back({"item", expr->return_type});
    }
    const auto first = scope.node->width();
    scope.node = make_node(Expand{lists}, {scope.node}, fields);
    scope.name(LogicalOperator::GenerateColumnBindings(op.Cast<duckdb::LogicalUnnest>().unnest_index, lists.size()),
               first);
    return scope;
}

Scope Translator::cte(LogicalOperator& op) {
    auto definition = translate(*op.children[0]);
    auto values = outputs(definition, *op.children[0]);
    for (auto& ordering : definition.order) {
        values.push_back(ordering.value);
        ordering.value = column(values.size() - 1, ordering.value->return_type);
    }
    ctes_[op.Cast<duckdb::LogicalCTE>().table_index] = {project(definition.node, values), definition.order};
    return translate(*op.children[1]);
}

Scope Translator::cte_rows(LogicalOperator& op) {
    const auto& reference = op.Cast<duckdb::LogicalCTERef>();
    const auto& [node, order] = ctes_.at(reference.cte_index);
    if (reference.is_recurring) return named_scope(op, remake(*node, Work{reference.cte_index, true}, {}));
    auto scope = named_scope(op, node);
    scope.order = order;
    if (node->is<Work>()) scope.parent = node->columns();
    return scope;
}

Scope Translator::recursion(LogicalOperator& op) {
    using Kind = Recursive::Kind;
    auto& cte = op.Cast<duckdb::LogicalRecursiveCTE>();
    auto kind = cte.union_all ? Kind::Bag : Kind::Set;
    if (!cte.key_targets.empty() || cte.ref_recurring) kind = Kind::Opaque;

    auto base = rows_of(*op.children[0]);
    if (kind == Kind::Bag) base = extend(base, {named(bigint(0), "level")});
    ctes_[cte.table_index] = {make_node(Work{cte.table_index}, {}, base->fields)};
    auto step = translate(*op.children[1]);
    auto values = outputs(step, *op.children[1]);
    const bool knows_parent = types_of(step.parent) == base->types();
    if (kind == Kind::Bag) {
        values.push_back(knows_parent ? functions_.call("+", {step.parent.back(), bigint(1)}) : bigint(0));
    } else if (kind == Kind::Set && knows_parent) {
        values = concat(values, step.parent);
    }

    const auto own = named_scope(op, base);
    const auto keys = mapped(cte.key_targets, [&](const OwnedExpr& key) { return own.bind(*key); });
    const Recursive loop{cte.table_index, knows_parent ? kind : Kind::Opaque, cte.union_all, keys};
    return named_scope(op, make_node(loop, {base, project(step.node, values)}));
}

}  // namespace upwell
