#include "plan/expr.hpp"

#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>
#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "base/error.hpp"

namespace upwell {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionIterator;
using duckdb::ExpressionType;
using duckdb::make_uniq;

Expr apply_operator(ExpressionType type, const LogicalType& result, const Exprs& operands) {
    auto expr = make_uniq<duckdb::BoundOperatorExpression>(type, result);
    expr->children = copies(operands);
    return share(std::move(expr));
}

Expr connect(ExpressionType type, const Exprs& conditions) {
    if (conditions.empty()) return boolean(type == ExpressionType::CONJUNCTION_AND);
    if (conditions.size() == 1) return conditions[0];
    auto expr = make_uniq<duckdb::BoundConjunctionExpression>(type);
    expr->children = copies(conditions);
    return share(std::move(expr));
}

void rewrite_in_place(OwnedExpr& expr, const std::function<Expr(const Expression&)>& replacement) {
    if (const auto replaced = replacement(*expr)) {
        expr = replaced->Copy();
        return;
    }
    ExpressionIterator::EnumerateChildren(*expr, [&](OwnedExpr& child) { rewrite_in_place(child, replacement); });
}

std::optional<idx_t> position_of(const Expression& expr) {
    if (expr.GetExpressionClass() != ExpressionClass::BOUND_REF) return std::nullopt;
    return expr.Cast<duckdb::BoundReferenceExpression>().index;
}

void add_conjuncts(const Expression& expr, Exprs& found) {
    if (expr.GetExpressionType() == ExpressionType::CONJUNCTION_AND) {
        ExpressionIterator::EnumerateChildren(expr, [&](const Expression& child) { add_conjuncts(child, found); });
    } else if (expr.GetExpressionClass() == ExpressionClass::BOUND_BETWEEN) {
        const auto& between = expr.Cast<duckdb::BoundBetweenExpression>();
        const auto input = share(between.input->Copy());
        found.push_back(compare(input, between.LowerComparisonType(), share(between.lower->Copy())));
        found.push_back(compare(input, between.UpperComparisonType(), share(between.upper->Copy())));
    } else if (const auto value = as_constant(expr); !value || value->IsNull() || !value->GetValue<bool>()) {
        found.push_back(share(expr.Copy()));
    }
}

// Binding moves some arguments, such as a quantile's fraction, out of the tree and into bind data.
template <class Function>
void sign_function(const Function& function, const duckdb::unique_ptr<duckdb::FunctionData>& data, std::string& text) {
    text += function.name;
    // An aggregate under EXPORT_STATE cannot be serialized, and its type names it.
    if (!data || !function.HasSerializationCallbacks() || function.name.starts_with("aggregate_state_export")) return;
    duckdb::MemoryStream stream;
    duckdb::BinarySerializer serializer(stream);
    serializer.Begin();
    function.GetSerializeCallback()(serializer, data.get(), function);
    serializer.End();
    text.append(duckdb::const_char_ptr_cast(stream.GetData()), stream.GetPosition());
}

void sign_orders(const duckdb::vector<duckdb::BoundOrderByNode>& orders, std::string& text) {
    for (const auto& order : orders) text += order.GetOrderModifier();
    text += ';';
}

// The body of the lambda that a call takes, or null.
const Expression* lambda_of(const Expression& expr) {
    if (expr.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
    const auto& call = expr.Cast<duckdb::BoundFunctionExpression>();
    if (!call.function.HasBindLambdaCallback() || !call.bind_info) return nullptr;
    return call.bind_info->Cast<duckdb::ListLambdaBindData>().lambda_expr.get();
}

void sign(const Expression& expr, std::string& text) {
    if (const auto position = position_of(expr)) {
        text += '#' + std::to_string(*position);
        return;
    }
    text += fmt::format("{}:{}", static_cast<int>(expr.GetExpressionType()), expr.return_type.ToString());
    switch (expr.GetExpressionClass()) {
        case ExpressionClass::BOUND_CONSTANT:
        case ExpressionClass::BOUND_PARAMETER: text += expr.ToString(); break;
        case ExpressionClass::BOUND_CAST: text += expr.Cast<duckdb::BoundCastExpression>().try_cast ? "?" : ""; break;
        case ExpressionClass::BOUND_BETWEEN: {
            const auto& between = expr.Cast<duckdb::BoundBetweenExpression>();
            text += fmt::format("{}{}", between.lower_inclusive, between.upper_inclusive);
            break;
        }
        case ExpressionClass::BOUND_FUNCTION: {
            const auto& call = expr.Cast<duckdb::BoundFunctionExpression>();
            // A lambda's serialized form has its place in the query's text.
            if (const auto* body = lambda_of(expr)) {
                text += fmt::format("{} {}", call.function.name,
                                    call.bind_info->Cast<duckdb::ListLambdaBindData>().has_index);
                sign(*body, text);
            } else {
                sign_function(call.function, call.bind_info, text);
            }
            break;
        }
        case ExpressionClass::BOUND_AGGREGATE: {
            const auto& call = expr.Cast<duckdb::BoundAggregateExpression>();
            sign_function(call.function, call.bind_info, text);
            text += fmt::format("{} {} {}", call.IsDistinct(), call.children.size(), call.filter != nullptr);
            if (call.order_bys) sign_orders(call.order_bys->orders, text);
            break;
        }
        case ExpressionClass::BOUND_WINDOW: {
            const auto& call = expr.Cast<duckdb::BoundWindowExpression>();
            if (call.aggregate) sign_function(*call.aggregate, call.bind_info, text);
            text += fmt::format("{} {} {} {} {} {} {} {} {}", call.distinct, call.ignore_nulls, call.partitions.size(),
                                call.children.size(), call.filter_expr != nullptr, call.offset_expr != nullptr,
                                static_cast<int>(call.start), static_cast<int>(call.end),
                                static_cast<int>(call.exclude_clause));
            sign_orders(call.orders, text);
            sign_orders(call.arg_orders, text);
            break;
        }
        default: break;
    }
    text += '(';
    ExpressionIterator::EnumerateChildren(expr, [&](const Expression& child) { sign(child, text); });
    text += ')';
}

}  // namespace

Ordering Ordering::reversed() const {
    using enum duckdb::OrderType;
    using Nulls = duckdb::OrderByNullType;
    return {value, direction == ASCENDING ? DESCENDING : ASCENDING,
            nulls == Nulls::NULLS_LAST ? Nulls::NULLS_FIRST : Nulls::NULLS_LAST};
}

Expr share(OwnedExpr expr) { return std::unique_ptr<Expression>(std::move(expr)); }

duckdb::vector<OwnedExpr> copies(const Exprs& exprs) {
    duckdb::vector<OwnedExpr> result;
    for (const auto& expr : exprs) result.push_back(expr->Copy());
    return result;
}

duckdb::vector<LogicalType> types_of(const Exprs& exprs) {
    duckdb::vector<LogicalType> types;
    for (const auto& expr : exprs) types.push_back(expr->return_type);
    return types;
}

Expr column(idx_t position, const LogicalType& type) {
    return std::make_shared<duckdb::BoundReferenceExpression>(type, position);
}

Expr constant(Value value) { return std::make_shared<duckdb::BoundConstantExpression>(std::move(value)); }
Expr bigint(int64_t value) { return constant(Value::BIGINT(value)); }
Expr boolean(bool value) { return constant(Value::BOOLEAN(value)); }
Expr null_of(const LogicalType& type) { return constant(Value(type)); }

Expr placeholder(const std::string& name, const LogicalType& type) {
    auto expr = make_uniq<duckdb::BoundParameterExpression>(name);
    expr->return_type = type;
    expr->parameter_data = duckdb::make_shared_ptr<duckdb::BoundParameterData>(Value(type), type);
    return share(std::move(expr));
}

Expr compare(const Expr& left, Comparison comparison, const Expr& right) {
    return std::make_shared<duckdb::BoundComparisonExpression>(comparison, left->Copy(), right->Copy());
}

Expr all_of(const Exprs& conditions) { return connect(ExpressionType::CONJUNCTION_AND, conditions); }
Expr any_of(const Exprs& conditions) { return connect(ExpressionType::CONJUNCTION_OR, conditions); }

Expr negation(const Expr& condition) {
    return apply_operator(ExpressionType::OPERATOR_NOT, LogicalType::BOOLEAN, {condition});
}

Expr is_null(const Expr& value) {
    return apply_operator(ExpressionType::OPERATOR_IS_NULL, LogicalType::BOOLEAN, {value});
}

Expr is_not_null(const Expr& value) {
    return apply_operator(ExpressionType::OPERATOR_IS_NOT_NULL, LogicalType::BOOLEAN, {value});
}

Expr if_else(const Expr& condition, const Expr& then, const Expr& otherwise) {
    return std::make_shared<duckdb::BoundCaseExpression>(condition->Copy(), then->Copy(), otherwise->Copy());
}

Expr only_if(const Expr& condition, const Expr& value) {
    return if_else(condition, value, null_of(value->return_type));
}

Expr coalesce(const Expr& value, const Expr& fallback) {
    return apply_operator(ExpressionType::OPERATOR_COALESCE, value->return_type, {value, fallback});
}

Expr cast(const Expr& value, const LogicalType& type) {
    if (value->return_type == type) return value;
    // Given a placeholder, DuckDB would change its type instead of casting it.
    const auto converted =
        duckdb::BoundCastExpression::AddDefaultCastToType(column(0, value->return_type)->Copy(), type);
    return substitute(share(converted->Copy()), {value});
}

Expr or_null(const Expr& value) {
    return can_fail(*value) ? apply_operator(ExpressionType::OPERATOR_TRY, value->return_type, {value}) : value;
}

Expr named(const Expr& value, std::string name) {
    auto copy = value->Copy();
    copy->SetAlias(std::move(name));
    return share(std::move(copy));
}

Expr rewrite(const Expression& expr, const std::function<Expr(const Expression&)>& replacement) {
    if (auto replaced = replacement(expr)) return replaced;
    auto copy = expr.Copy();
    ExpressionIterator::EnumerateChildren(*copy, [&](OwnedExpr& child) { rewrite_in_place(child, replacement); });
    return share(std::move(copy));
}

Expr substitute(const Expr& expr, const Exprs& values) {
    return rewrite(*expr, [&](const Expression& part) -> Expr {
        const auto position = position_of(part);
        if (!position) return nullptr;
        ensure(*position < values.size() && values[*position], "an expression names a column that is not there");
        return values[*position];
    });
}

Exprs substitute(const Exprs& exprs, const Exprs& values) {
    return mapped(exprs, [&](const Expr& expr) { return substitute(expr, values); });
}

Expr shift(const Expr& expr, int64_t offset) {
    return rewrite(*expr, [&](const Expression& part) -> Expr {
        const auto position = position_of(part);
        return position ? column(*position + static_cast<idx_t>(offset), part.return_type) : nullptr;
    });
}

bool contains(const Expression& expr, const std::function<bool(const Expression&)>& test) {
    bool found = test(expr);
    ExpressionIterator::EnumerateChildren(expr,
                                          [&](const Expression& child) { found = found || contains(child, test); });
    return found;
}

bool has_placeholder(const Expression& expr) { return expr.HasParameter(); }

ColumnSet columns_of(const Expression& expr) {
    ColumnSet columns;
    contains(expr, [&](const Expression& part) {
        if (const auto position = position_of(part)) columns.insert(*position);
        return false;
    });
    return columns;
}

bool uses_only(const Expr& expr, idx_t first, idx_t end) {
    const auto columns = columns_of(*expr);
    return !columns.empty() && *columns.begin() >= first && *columns.rbegin() < end;
}

std::optional<idx_t> as_column(const Expr& expr) { return position_of(*expr); }

std::optional<Value> as_constant(const Expression& expr) {
    if (expr.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return std::nullopt;
    return expr.Cast<duckdb::BoundConstantExpression>().value;
}

bool can_fail(const Expression& expr) {
    // DuckDB's own flag misses functions that do raise errors, so only these few are believed.
    static const std::set<std::string> safe{"prefix",        "suffix",          "contains",        "~~",  "!~~",
                                            "upwell_decode", "upwell_sort_key", "create_sort_key", "hash"};
    switch (expr.GetExpressionClass()) {
        case ExpressionClass::BOUND_FUNCTION:
            if (!safe.contains(expr.Cast<duckdb::BoundFunctionExpression>().function.name)) return true;
            break;
        case ExpressionClass::BOUND_CAST: {
            const auto& from = expr.Cast<duckdb::BoundCastExpression>().child->return_type;
            const auto& to = expr.return_type;
            const bool widens = from.IsIntegral() && to.IsIntegral() && to.IsSigned() &&
                                GetTypeIdSize(from.InternalType()) < GetTypeIdSize(to.InternalType());
            if (!widens && !(from.IsNumeric() && to.id() == duckdb::LogicalTypeId::DOUBLE)) return true;
            break;
        }
        default:
            if (expr.GetExpressionType() == ExpressionType::OPERATOR_TRY) return false;
    }
    bool found = false;
    ExpressionIterator::EnumerateChildren(expr, [&](const Expression& child) { found = found || can_fail(child); });
    return found;
}

bool is_null_without(const Expression& expr, idx_t first, idx_t end) {
    if (const auto position = position_of(expr)) return *position >= first && *position < end;
    if (const auto value = as_constant(expr)) return value->IsNull();
    static const std::set<std::string> strict{"+", "-", "*", "/", "//", "%", "lower", "upper", "prefix", "~~"};
    const auto type = expr.GetExpressionType();
    const bool passes_null_on = type == ExpressionType::OPERATOR_CAST
                                    ? !expr.return_type.IsNested()
                                    : type == ExpressionType::COMPARE_EQUAL ||
                                          type == ExpressionType::COMPARE_NOTEQUAL || is_range(type) ||
                                          (type == ExpressionType::BOUND_FUNCTION &&
                                           strict.contains(expr.Cast<duckdb::BoundFunctionExpression>().function.name));
    if (!passes_null_on) return false;
    bool found = false;
    ExpressionIterator::EnumerateChildren(
        expr, [&](const Expression& child) { found = found || is_null_without(child, first, end); });
    return found;
}

Exprs conjuncts(const Exprs& conditions) {
    Exprs found;
    for (const auto& condition : conditions) add_conjuncts(*condition, found);
    std::set<std::string> seen;
    std::erase_if(found, [&](const Expr& test) { return !seen.insert(signature(*test)).second; });
    return found;
}

Compared Compared::flipped() const { return {right, duckdb::FlipComparisonExpression(comparison), left}; }

std::optional<Compared> as_comparison(const Expression& expr) {
    if (expr.GetExpressionClass() != ExpressionClass::BOUND_COMPARISON) return std::nullopt;
    const auto& comparison = expr.Cast<duckdb::BoundComparisonExpression>();
    return Compared{share(comparison.left->Copy()), expr.GetExpressionType(), share(comparison.right->Copy())};
}

bool is_equality(Comparison comparison) {
    return comparison == Comparison::COMPARE_EQUAL || comparison == Comparison::COMPARE_NOT_DISTINCT_FROM;
}

bool is_less(Comparison comparison) {
    return comparison == Comparison::COMPARE_LESSTHAN || comparison == Comparison::COMPARE_LESSTHANOREQUALTO;
}

bool is_range(Comparison comparison) {
    return is_less(comparison) || comparison == Comparison::COMPARE_GREATERTHAN ||
           comparison == Comparison::COMPARE_GREATERTHANOREQUALTO;
}

std::string signature(const Expression& expr) {
    std::string text;
    sign(expr, text);
    return text;
}

bool same(const Expr& a, const Expr& b) {
    return a == b || (a->GetExpressionType() == b->GetExpressionType() && signature(*a) == signature(*b));
}

idx_t intern(Exprs& list, const Expr& expr) {
    for (idx_t i = 0; i < list.size(); i++) {
        if (same(list[i], expr)) return i;
    }
    list.push_back(expr);
    return list.size() - 1;
}

}  // namespace upwell
