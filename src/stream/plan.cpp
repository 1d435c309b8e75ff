#include "stream/plan.hpp"

#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/error.hpp"
#include "plan/expr.hpp"
#include "stream/functions.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::JoinType;
using duckdb::LogicalOperator;
using Plan = duckdb::unique_ptr<LogicalOperator>;
using enum duckdb::LogicalOperatorType;

// Each batch reads the new rows of a stream, and all of a table.
enum class Input : uint8_t { Other, Table, Stream };

[[noreturn]] void refuse(std::string_view construct) {
    fail(duckdb::ExceptionType::BINDER,
         "a streaming table only appends, so it cannot have {}; put that in a materialized view that reads it",
         construct);
}

[[noreturn]] void refuse_table() {
    fail(duckdb::ExceptionType::BINDER,
         "each refresh of a streaming table would append that whole table again; read it with stream('name')");
}

void check_join(const LogicalOperator& op, Input left, Input right) {
    if (left == Input::Stream && right == Input::Stream) refuse("a join of two streams");
    const auto* join = dynamic_cast<const duckdb::LogicalJoin*>(&op);
    const auto type = join != nullptr ? join->join_type : JoinType::INNER;
    const bool keeps_right = type == JoinType::RIGHT || type == JoinType::RIGHT_SEMI || type == JoinType::RIGHT_ANTI;
    if (type == JoinType::OUTER || (type != JoinType::INNER && keeps_right == (left == Input::Stream)) ||
        (op.type == LOGICAL_ASOF_JOIN && right == Input::Stream))
        refuse("a join or a subquery that looks for a table's rows in a stream");
}

Input input_of(const LogicalOperator& op, std::map<idx_t, Input>& ctes) {
    if (op.type == LOGICAL_CTE_REF) return ctes[op.Cast<duckdb::LogicalCTERef>().cte_index];
    if (op.type == LOGICAL_MATERIALIZED_CTE) {
        ctes[op.Cast<duckdb::LogicalMaterializedCTE>().table_index] = input_of(*op.children[0], ctes);
        return input_of(*op.children[1], ctes);
    }
    if (op.type == LOGICAL_GET && op.children.empty()) {
        const auto& get = op.Cast<duckdb::LogicalGet>();
        if (scanned_rows(get)) return Input::Table;
        return get.function.name.starts_with("stream") && get.function.name != kClosedFunction ? Input::Stream
                                                                                               : Input::Other;
    }
    std::vector<Input> inputs;
    inputs.reserve(op.children.size());
    for (const auto& child : op.children) inputs.push_back(input_of(*child, ctes));
    const auto input = inputs.empty() ? Input::Other : std::ranges::max(inputs);
    if (input != Input::Stream) return input;
    switch (op.type) {
        case LOGICAL_AGGREGATE_AND_GROUP_BY:
        case LOGICAL_PIVOT: refuse("an aggregate of a stream");
        case LOGICAL_WINDOW: refuse("a window function over a stream");
        case LOGICAL_LIMIT:
        case LOGICAL_DISTINCT:
        case LOGICAL_EXCEPT:
        case LOGICAL_INTERSECT:
        case LOGICAL_POSITIONAL_JOIN:
        case LOGICAL_RECURSIVE_CTE: refuse(op.GetName() + " over a stream");
        case LOGICAL_UNION:
            if (!op.Cast<duckdb::LogicalSetOperation>().setop_all) refuse("UNION without ALL");
            if (std::ranges::count(inputs, Input::Table) > 0) refuse_table();
            break;
        default:
            if (inputs.size() == 2) check_join(op, inputs[0], inputs[1]);
    }
    return input;
}

void fence(Plan& op) {
    auto limit =
        duckdb::make_uniq<duckdb::LogicalLimit>(duckdb::BoundLimitNode(), duckdb::BoundLimitNode::ConstantValue(0));
    limit->children.push_back(std::move(op));
    op = std::move(limit);
}

}  // namespace

void require_appendable(LogicalOperator& plan) {
    std::map<idx_t, Input> ctes;
    if (input_of(plan, ctes) == Input::Table) refuse_table();
}

void fence_first_seen(Plan& plan) {
    for (auto& child : plan->children) fence_first_seen(child);
    const auto is_call = [](const duckdb::Expression& part) {
        return part.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION &&
               part.Cast<duckdb::BoundFunctionExpression>().function.name == kFirstSeenFunction;
    };
    if (plan->children.size() != 1 ||
        std::ranges::none_of(plan->expressions, [&](const auto& expr) { return contains(*expr, is_call); }))
        return;
    fence(plan->children[0]);
    fence(plan);
}

}  // namespace upwell
