#include "plan/functions.hpp"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_binder.hpp>

#include "plan/exact_functions.hpp"
#include "plan/key_functions.hpp"
#include "plan/weighted_sum.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

using duckdb::BoundWindowExpression;
using duckdb::LogicalTypeId;

Expr over(duckdb::unique_ptr<BoundWindowExpression> window, const Exprs& partition, const Orderings& order) {
    window->partitions = copies(partition);
    window->orders = order_nodes(order);
    window->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
    window->end = duckdb::WindowBoundary::CURRENT_ROW_ROWS;
    return share(std::move(window));
}

bool has_equal_twins(const LogicalType& type) { return type.IsFloating() || type.id() == LogicalTypeId::INTERVAL; }

}  // namespace

void register_plan_functions(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader loader(database, "upwell");
    register_exact_functions(loader);
    register_key_functions(loader);
    loader.RegisterFunction(weighted_sum());
}

Expr Functions::call(const std::string& name, const Exprs& arguments) const {
    duckdb::ErrorData error;
    const bool is_operator = !duckdb::StringUtil::CharacterIsAlpha(name[0]);
    auto bound = duckdb::FunctionBinder(context_).BindScalarFunction(DEFAULT_SCHEMA, name, copies(arguments), error,
                                                                     is_operator);
    if (!bound) error.Throw();
    return share(std::move(bound));
}

Expr Functions::aggregate(const std::string& name, const Exprs& arguments) const {
    auto& entry = duckdb::Catalog::GetEntry<duckdb::AggregateFunctionCatalogEntry>(context_, SYSTEM_CATALOG,
                                                                                   DEFAULT_SCHEMA, name);
    duckdb::FunctionBinder binder(context_);
    duckdb::ErrorData error;
    const auto best = binder.BindFunction(name, entry.functions, types_of(arguments), error);
    if (!best.IsValid()) error.Throw();
    return share(binder.BindAggregateFunction(entry.functions.GetFunctionByOffset(best.GetIndex()), copies(arguments)));
}

Expr Functions::convert(const Expr& value, const LogicalType& type) const {
    const auto stand_in = column(0, value->return_type);
    return substitute(share(duckdb::BoundCastExpression::AddCastToType(context_, stand_in->Copy(), type)), {value});
}

Expr Functions::failure(const std::string& message, const LogicalType& type) const {
    auto error = call("error", {constant(message)})->Copy();
    error->return_type = type;
    return share(std::move(error));
}

Expr Functions::sort_key(const Orderings& order) const {
    if (order.empty()) return lowest_key();
    Exprs arguments;
    for (const auto& node : order_nodes(order)) {
        auto value = node.expression->Copy();
        const auto type = value->return_type;
        // These two do not sort as they are stored.
        if (type.id() == LogicalTypeId::INTERVAL || type.id() == LogicalTypeId::TIME_TZ) {
            duckdb::ExpressionBinder::PushCollation(context_, value, type);
        }
        arguments.push_back(share(std::move(value)));
        arguments.push_back(constant(node.GetOrderModifier()));
    }
    return call("upwell_sort_key", arguments);
}

Ordering Functions::tie_break(const Exprs& values) const { return {call("hash", values)}; }

Exprs Functions::identity(const Exprs& values) const {
    Exprs result = values;
    for (const auto& value : values) {
        if (value->return_type.IsFloating()) {
            const auto is_zero =
                compare(value, Comparison::COMPARE_EQUAL, constant(Value::Numeric(value->return_type, 0)));
            result.push_back(if_else(is_zero, call("signbit", {value}), boolean(false)));
        } else if (duckdb::TypeVisitor::Contains(value->return_type, has_equal_twins)) {
            result.push_back(call("upwell_twin", {value}));
        }
    }
    return result;
}

Expr Functions::encode(const Expr& value) const {
    return is_delta_type(value->return_type) ? value : call("upwell_encode", {value});
}

Expr Functions::decode(const Expr& stored, const LogicalType& type) const {
    return is_delta_type(type) ? stored : call("upwell_decode", {stored, null_of(type)});
}

Expr lowest_key() { return constant(Value::BLOB_RAW("")); }
Expr highest_key() { return constant(Value::BLOB_RAW("\xFF")); }

Expr running(const Expr& aggregate, const Exprs& partition, const Orderings& order) {
    const auto& call = aggregate->Cast<duckdb::BoundAggregateExpression>();
    auto window = duckdb::make_uniq<BoundWindowExpression>(duckdb::ExpressionType::WINDOW_AGGREGATE, call.return_type,
                                                           duckdb::make_uniq<duckdb::AggregateFunction>(call.function),
                                                           call.bind_info ? call.bind_info->Copy() : nullptr);
    window->children = copies(shared(call.children));
    return over(std::move(window), partition, order);
}

Expr ranking(duckdb::ExpressionType function, const Exprs& partition, const Orderings& order) {
    return over(duckdb::make_uniq<BoundWindowExpression>(function, LogicalType::BIGINT, nullptr, nullptr), partition,
                order);
}

Expr without_window(const BoundWindowExpression& call) {
    auto aggregate = duckdb::make_uniq<duckdb::BoundAggregateExpression>(
        *call.aggregate, copies(shared(call.children)), call.filter_expr ? call.filter_expr->Copy() : nullptr,
        call.bind_info ? call.bind_info->Copy() : nullptr,
        call.distinct ? duckdb::AggregateType::DISTINCT : duckdb::AggregateType::NON_DISTINCT);
    if (!call.arg_orders.empty()) {
        aggregate->order_bys = duckdb::make_uniq<duckdb::BoundOrderModifier>();
        aggregate->order_bys->orders = order_nodes(orderings_of(call.arg_orders));
    }
    return share(std::move(aggregate));
}

Expr neighbour(duckdb::ExpressionType function, const Expr& value, const Exprs& partition, const Orderings& order) {
    auto window = duckdb::make_uniq<BoundWindowExpression>(function, value->return_type, nullptr, nullptr);
    window->children.push_back(value->Copy());
    return over(std::move(window), partition, order);
}

Exprs shared(const duckdb::vector<OwnedExpr>& exprs) {
    return mapped(exprs, [](const OwnedExpr& expr) { return share(expr->Copy()); });
}

Orderings orderings_of(const duckdb::vector<duckdb::BoundOrderByNode>& orders) {
    return mapped(orders, [](const duckdb::BoundOrderByNode& order) {
        return Ordering{share(order.expression->Copy()), order.type, order.null_order};
    });
}

duckdb::vector<duckdb::BoundOrderByNode> order_nodes(const Orderings& order) {
    duckdb::vector<duckdb::BoundOrderByNode> nodes;
    for (const auto& each : order) nodes.emplace_back(each.direction, each.nulls, each.value->Copy());
    return nodes;
}

}  // namespace upwell
