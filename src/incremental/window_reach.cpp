#include "incremental/window_reach.hpp"

#include <duckdb/planner/expression/list.hpp>

namespace upwell {
namespace {

using duckdb::BoundWindowExpression;
using duckdb::ExpressionType;
using duckdb::WindowBoundary;

// Each group of a GROUPS frame costs a probe.
constexpr int64_t kMostGroups = 8;

std::optional<int64_t> constant_count(const OwnedExpr& expr) {
    const auto value = expr ? as_constant(*expr) : Value::BIGINT(1);
    return value && !value->IsNull() ? std::optional(value->GetValue<int64_t>()) : std::nullopt;
}

// DuckDB binds `d PRECEDING` as the order's value less d.
Expr constant_distance(const duckdb::Expression& bound) {
    if (bound.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CAST) {
        return constant_distance(*bound.Cast<duckdb::BoundCastExpression>().child);
    }
    if (bound.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return nullptr;
    const auto& call = bound.Cast<duckdb::BoundFunctionExpression>();
    const bool is_shift = (call.function.name == "+" || call.function.name == "-") && call.children.size() == 2;
    const auto distance = is_shift ? as_constant(*call.children[1]) : std::nullopt;
    return distance && !distance->IsNull() ? constant(*distance) : nullptr;
}

void add_rows(Reach& reach, idx_t count, const Expr& only) {
    if (count == 0) return;
    for (auto& rows : reach.rows) {
        if (!only ? !rows.only : rows.only && same(rows.only, only)) {
            rows.count = std::max(rows.count, count);
            return;
        }
    }
    reach.rows.push_back({count, only});
}

// False if there is no telling how far it goes.
bool add_boundary(WindowReach& reach, WindowBoundary boundary, const OwnedExpr& expr, const Expr& sorted_by) {
    using enum WindowBoundary;
    const bool precedes = boundary == UNBOUNDED_PRECEDING || boundary == EXPR_PRECEDING_ROWS ||
                          boundary == EXPR_PRECEDING_RANGE || boundary == EXPR_PRECEDING_GROUPS;
    auto& side = precedes ? reach.back : reach.ahead;
    switch (boundary) {
        case UNBOUNDED_PRECEDING:
        case UNBOUNDED_FOLLOWING: side.is_unbounded = true; return true;
        case EXPR_PRECEDING_ROWS:
        case EXPR_FOLLOWING_ROWS: {
            const auto count = constant_count(expr).value_or(-1);
            if (count >= 0) add_rows(side, count, nullptr);
            return count >= 0;
        }
        case EXPR_PRECEDING_GROUPS:
        case EXPR_FOLLOWING_GROUPS: {
            const auto count = constant_count(expr).value_or(-1);
            if (count < 0 || count > kMostGroups) return false;
            side.rows.insert(side.rows.end(), count, {1});
            return true;
        }
        case EXPR_PRECEDING_RANGE:
        case EXPR_FOLLOWING_RANGE: {
            if (same(share(expr->Copy()), sorted_by)) return true;
            const auto distance = constant_distance(*expr);
            // Times of day wrap around, and so do not move one way.
            const auto type = expr->return_type.id();
            if (!distance || type == duckdb::LogicalTypeId::TIME || type == duckdb::LogicalTypeId::TIME_TZ)
                return false;
            intern(side.distances, distance);
            return true;
        }
        default: return true;
    }
}

bool is_offset(const BoundWindowExpression& call) {
    return call.GetExpressionType() == ExpressionType::WINDOW_LAG ||
           call.GetExpressionType() == ExpressionType::WINDOW_LEAD;
}

bool has_frame(const BoundWindowExpression& call) {
    using enum ExpressionType;
    const auto type = call.GetExpressionType();
    return type == WINDOW_AGGREGATE || type == WINDOW_FIRST_VALUE || type == WINDOW_LAST_VALUE ||
           type == WINDOW_NTH_VALUE;
}

bool counts_rows(WindowBoundary boundary) {
    using enum WindowBoundary;
    return boundary == UNBOUNDED_PRECEDING || boundary == UNBOUNDED_FOLLOWING || boundary == CURRENT_ROW_ROWS ||
           boundary == EXPR_PRECEDING_ROWS || boundary == EXPR_FOLLOWING_ROWS;
}

}  // namespace

void WindowReach::add(const BoundWindowExpression& call) {
    const auto only =
        call.ignore_nulls && !call.children.empty() ? is_not_null(share(call.children[0]->Copy())) : nullptr;
    bool is_known = false;
    if (is_offset(call) && call.arg_orders.empty()) {
        const auto count = constant_count(call.offset_expr);
        is_known = count && *count != INT64_MIN;
        const bool looks_back = is_known && (call.GetExpressionType() == ExpressionType::WINDOW_LAG) == (*count > 0);
        if (is_known) add_rows(looks_back ? back : ahead, std::abs(*count), only);
    } else if (call.GetExpressionType() == ExpressionType::WINDOW_LAST_VALUE && is_running(call)) {
        is_known = true;
        if (only) add_rows(back, 1, only);
    } else if (has_frame(call) && !call.orders.empty()) {
        const auto sorted_by = share(call.orders[0].expression->Copy());
        is_known = add_boundary(*this, call.start, call.start_expr, sorted_by) &&
                   add_boundary(*this, call.end, call.end_expr, sorted_by);
    }
    if (!is_known) back.is_unbounded = ahead.is_unbounded = true;
}

bool is_running(const BoundWindowExpression& call) {
    using enum WindowBoundary;
    return call.start == UNBOUNDED_PRECEDING && call.exclude_clause == duckdb::WindowExcludeMode::NO_OTHER &&
           call.arg_orders.empty() &&
           (call.end == CURRENT_ROW_ROWS || call.end == CURRENT_ROW_RANGE || call.end == CURRENT_ROW_GROUPS);
}

bool sees_peers(const BoundWindowExpression& call) {
    using enum ExpressionType;
    const auto type = call.GetExpressionType();
    if (!has_frame(call) && call.arg_orders.empty())
        return !is_offset(call) && type != WINDOW_ROW_NUMBER && type != WINDOW_NTILE;
    return !counts_rows(call.start) || !counts_rows(call.end) ||
           call.exclude_clause == duckdb::WindowExcludeMode::GROUP ||
           call.exclude_clause == duckdb::WindowExcludeMode::TIES;
}

}  // namespace upwell
