#include "plan/bind.hpp"

#include <duckdb/main/client_config.hpp>
#include <duckdb/optimizer/filter_pushdown.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "base/error.hpp"
#include "plan/collation.hpp"
#include "plan/determinism.hpp"
#include "plan/prune.hpp"
#include "plan/translator.hpp"

namespace upwell {
namespace {

using duckdb::LogicalOperator;

void each_operator(LogicalOperator& op, const std::function<void(LogicalOperator&)>& visit) {
    visit(op);
    for (auto& child : op.children) each_operator(*child, visit);
}

// Filters stay in the plan, where the rules see them.
void refuse_pushdown(duckdb::TableFunction& function) {
    function.filter_pushdown = false;
    function.pushdown_complex_filter = nullptr;
    function.pushdown_expression = nullptr;
}

}  // namespace

BoundQuery::BoundQuery(duckdb::ClientContext& context, const std::string& sql) : context_(context), planner_(context) {
    duckdb::Parser parser(context.GetParserOptions());
    parser.ParseQuery(sql);
    auto& statements = parser.statements;
    if (statements.size() == 1 && statements[0]->type == duckdb::StatementType::MULTI_STATEMENT) {
        fail(duckdb::ExceptionType::BINDER,
             "A materialized view has fixed columns, so a PIVOT needs its values listed with IN.");
    }
    if (statements.size() != 1 || statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
        fail(duckdb::ExceptionType::BINDER, "A materialized view is defined by one SELECT.");
    }
    if (!statements[0]->named_param_map.empty()) {
        fail(duckdb::ExceptionType::BINDER, "A materialized view's query cannot have parameters.");
    }
    // With its optimizer on, DuckDB correlates a subquery over lists by row number, which is no function of the rows.
    duckdb::ClientConfig::GetConfig(context).enable_optimizer = false;
    planner_.CreatePlan(std::move(statements[0]));
    for (idx_t i = 0; i < planner_.names.size(); i++)
        fields_.push_back({planner_.names[i], without_collation(planner_.types[i])});
}

Translation BoundQuery::translate(const std::function<RelationPtr(const FileSet&)>& source_of) {
    auto plan = release();
    const Functions functions(context_);
    Translation result;
    each_operator(*plan, [&](LogicalOperator& op) {
        duckdb::LogicalOperatorVisitor::EnumerateExpressions(
            op, [&](OwnedExpr* expr) { *expr = replace_clock(functions, **expr)->Copy(); });
        if (!result.obstacle) result.obstacle = find_obstacle(op);
        if (op.type != duckdb::LogicalOperatorType::LOGICAL_GET) return;
        auto& get = op.Cast<duckdb::LogicalGet>();
        refuse_pushdown(get.function);
        result.may_age |= !get.parameters.empty() && !get.GetTable();
    });
    if (result.obstacle) return result;

    // Only passes that use no statistics: what is true of today's rows may be false of tomorrow's.
    duckdb::Optimizer optimizer(*planner_.binder, context_);
    optimizer.rewriter.VisitOperator(*plan);
    duckdb::FilterPushdown pushdown(optimizer);
    duckdb::unordered_set<idx_t> top_bindings;
    pushdown.CheckMarkToSemi(*plan, top_bindings);
    plan = pushdown.Rewrite(std::move(plan));
    plan->ResolveOperatorTypes();

    const auto rows = Translator(context_, source_of).rows_of(*plan);
    result.plan = prune_columns({first_columns(rows, fields_.size())})[0];
    return result;
}

}  // namespace upwell
