#include "plan/determinism.hpp"

#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "base/error.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::BoundFunctionExpression;
using duckdb::Expression;
using duckdb::LogicalOperatorType;

const BoundFunctionExpression* as_call(const Expression& expr) {
    return expr.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION ? &expr.Cast<BoundFunctionExpression>()
                                                                                : nullptr;
}

// Our own list, since DuckDB labels some of these as consistent.
bool reads_clock(const BoundFunctionExpression& call) {
    static const std::set<std::string> names{
        "now",   "get_current_timestamp", "transaction_timestamp", "current_date",
        "today", "get_current_time",      "current_localtime",     "current_localtimestamp"};
    return names.contains(call.function.name) || (call.function.name == "age" && call.children.size() == 1);
}

Obstacle varies(const std::string& construct) {
    return {"NON_DETERMINISTIC", fmt::format("{} can give another result from the same rows.", construct)};
}

std::optional<Obstacle> find_in(const Expression& expr) {
    std::optional<Obstacle> found;
    contains(expr, [&](const Expression& part) {
        const auto* call = as_call(part);
        if (call == nullptr) return false;
        const auto& function = call->function;
        const bool is_volatile = function.GetStability() == duckdb::FunctionStability::VOLATILE;
        if ((is_volatile && function.name != "error") || function.name == "txid_current") {
            found = varies(function.name + "()");
        } else if (reads_clock(*call)) {
            found = varies(function.name + "() inside a lambda");
        } else if (function.HasBindLambdaCallback() && call->bind_info) {
            const auto& body = call->bind_info->Cast<duckdb::ListLambdaBindData>().lambda_expr;
            if (body) found = find_in(*body);
        }
        return found.has_value();
    });
    return found;
}

std::optional<Obstacle> find_in_scan(const duckdb::LogicalGet& get) {
    if (scanned_rows(get)) {
        for (const auto& id : get.GetColumnIds()) {
            if (id.IsVirtualColumn()) return varies("The column " + get.GetColumnName(id));
        }
        return std::nullopt;
    }
    static const std::set<std::string> generators{"range",      "generate_series", "unnest",   "repeat",
                                                  "repeat_row", "json_each",       "json_tree"};
    if (generators.contains(get.function.name)) return std::nullopt;
    if (get.function.name == kTimeTravelFunction || get.function.name == "table_changes") {
        return Obstacle{"UNTRACKED_SOURCE",
                        "The query reads a table's history, and only its present rows are tracked."};
    }
    return Obstacle{"UNTRACKED_SOURCE",
                    fmt::format("{}() reads from outside the lake, where changes are not tracked.", get.function.name)};
}

}  // namespace

Expr replace_clock(const Functions& functions, const Expression& expr) {
    return rewrite(expr, [&](const Expression& part) -> Expr {
        const auto* call = as_call(part);
        if (call == nullptr || !reads_clock(*call)) return nullptr;
        const auto now = placeholder(kNow, LogicalType::TIMESTAMP_TZ);
        if (call->function.name == "age") {
            const auto since = replace_clock(functions, *call->children[0]);
            const auto midnight = functions.convert(functions.convert(now, LogicalType::DATE), since->return_type);
            return functions.call("age", {midnight, since});
        }
        const bool is_local_time = call->return_type == LogicalType::TIME;
        return functions.convert(is_local_time ? functions.convert(now, LogicalType::TIMESTAMP) : now,
                                 call->return_type);
    });
}

std::optional<Obstacle> find_obstacle(duckdb::LogicalOperator& op) {
    if (op.type == LogicalOperatorType::LOGICAL_SAMPLE) return varies("Sampling");
    if (op.type == LogicalOperatorType::LOGICAL_POSITIONAL_JOIN) return varies("POSITIONAL JOIN");
    if (op.type == LogicalOperatorType::LOGICAL_GET) return find_in_scan(op.Cast<duckdb::LogicalGet>());
    std::optional<Obstacle> found;
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(op, [&](OwnedExpr* expr) {
        if (!found) found = find_in(**expr);
    });
    return found;
}

}  // namespace upwell
