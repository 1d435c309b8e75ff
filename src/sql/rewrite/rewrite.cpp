#include "sql/rewrite/rewrite.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/optimizer/column_binding_replacer.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/tasks.hpp"
#include "plan/answer.hpp"
#include "plan/determinism.hpp"
#include "plan/translator.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/rewrite/stand_ins.hpp"

namespace upwell {
namespace {

using duckdb::LogicalOperator;
using Plan = duckdb::unique_ptr<LogicalOperator>;
using enum duckdb::LogicalOperatorType;

bool has_any(LogicalOperator& op, const std::function<bool(LogicalOperator&)>& test) {
    return test(op) || std::ranges::any_of(op.children, [&](const Plan& child) { return has_any(*child, test); });
}

// Whether its rows come in an order that the query asked for, which a view does not keep.
bool is_ordered(const LogicalOperator& op) {
    if (op.type == LOGICAL_ORDER_BY) return true;
    const bool loses_order = op.type == LOGICAL_AGGREGATE_AND_GROUP_BY || op.type == LOGICAL_COMPARISON_JOIN;
    return !loses_order && std::ranges::any_of(op.children, [](const Plan& child) { return is_ordered(*child); });
}

bool forbids_rewrite(LogicalOperator& op) {
    return find_obstacle(op) || (op.type == LOGICAL_GET && !op.children.empty()) ||
           (op.type == LOGICAL_MATERIALIZED_CTE && is_ordered(*op.children[0]));
}

duckdb::vector<OwnedExpr> over(LogicalOperator& input, const Exprs& exprs) {
    input.ResolveOperatorTypes();
    const auto bindings = input.GetColumnBindings();
    return copies(
        substitute(exprs, mapped(every_position(bindings.size()), [&](idx_t at) {
                       return share(duckdb::make_uniq<duckdb::BoundColumnRefExpression>(input.types[at], bindings[at]));
                   })));
}

Plan on_top(Plan op, Plan input) {
    op->children.push_back(std::move(input));
    return op;
}

class Rewriter {
public:
    Rewriter(duckdb::OptimizerExtensionInput& input, Plan& root, std::vector<StandIn> stand_ins)
        : context_(input.context),
          binder_(input.optimizer.binder),
          root_(root),
          stand_ins_(std::move(stand_ins)),
          translator_(context_, relation_of) {
        // So that it knows the CTEs.
        translator_.rows_of(*root_);
    }

    // The largest parts first.
    void visit(Plan& op) {
        static const std::set<duckdb::LogicalOperatorType> may_end_a_view{
            LOGICAL_PROJECTION, LOGICAL_AGGREGATE_AND_GROUP_BY, LOGICAL_DISTINCT, LOGICAL_UNION, LOGICAL_EXCEPT,
            LOGICAL_INTERSECT};
        const bool is_top = op->type == LOGICAL_LIMIT && op->children[0]->type == LOGICAL_ORDER_BY;
        throw_if_interrupted(context_);
        Plan replacement;
        if (is_top || (may_end_a_view.contains(op->type) && !is_ordered(*op)))
            attempt([&] { replacement = answer(*op); });
        if (!replacement) {
            for (auto& child : op->children) visit(child);
            return;
        }
        duckdb::ColumnBindingReplacer replacer;
        replacer.stop_operator = replacement.get();
        const auto before = op->GetColumnBindings();
        const auto after = replacement->GetColumnBindings();
        for (idx_t at = 0; at < before.size(); at++) replacer.replacement_bindings.emplace_back(before[at], after[at]);
        if (is_top) {
            op->children[0]->children[0] = std::move(replacement);
            replacement = std::move(op->children[0]);
        }
        op = std::move(replacement);
        replacer.VisitOperator(*root_);
    }

private:
    // Null if no view has it.
    Plan answer(LogicalOperator& op) {
        const auto rows = outline_of(Translator(translator_).rows_of(op));
        for (const auto& [view, plan] : stand_ins_) {
            const auto found = answer_from(Functions(context_), *rows, *plan, view.snapshot->rows->schema);
            // The view may have been refreshed since it was found current.
            if (found && LakeTransaction::of(context_).use(view.object).snapshot == view.snapshot)
                return lower(*found, *view.object);
        }
        return nullptr;
    }

    Plan scan_of(const CatalogObject& view) {
        auto& entry = duckdb::Catalog::GetEntry<duckdb::TableCatalogEntry>(context_, kLakeDatabase, view.name.schema,
                                                                           view.name.name);
        duckdb::unique_ptr<duckdb::FunctionData> data;
        const auto function = entry.GetScanFunction(context_, data);
        auto get = duckdb::make_uniq<duckdb::LogicalGet>(binder_.GenerateTableIndex(), function, std::move(data),
                                                         entry.GetTypes(), entry.GetColumns().GetColumnNames(),
                                                         entry.GetVirtualColumns());
        for (idx_t at = 0; at < get->names.size(); at++) get->AddColumnId(at);
        return get;
    }

    Plan lower(const Answer& answer, const CatalogObject& view) {
        auto plan = scan_of(view);
        if (!answer.conditions.empty()) {
            auto filter = duckdb::make_uniq<duckdb::LogicalFilter>();
            filter->expressions = over(*plan, answer.conditions);
            plan = on_top(std::move(filter), std::move(plan));
        }
        if (!answer.groups.empty() || !answer.aggregates.empty()) {
            const auto group_index = binder_.GenerateTableIndex();
            auto grouping = duckdb::make_uniq<duckdb::LogicalAggregate>(group_index, binder_.GenerateTableIndex(),
                                                                        over(*plan, answer.aggregates));
            grouping->groups = over(*plan, answer.groups);
            const auto all = every_position(answer.groups.size());
            if (!all.empty()) grouping->grouping_sets.emplace_back(all.begin(), all.end());
            plan = on_top(std::move(grouping), std::move(plan));
        }
        auto values =
            duckdb::make_uniq<duckdb::LogicalProjection>(binder_.GenerateTableIndex(), over(*plan, answer.values));
        plan = on_top(std::move(values), std::move(plan));
        plan->ResolveOperatorTypes();
        return plan;
    }

    duckdb::ClientContext& context_;
    duckdb::Binder& binder_;
    Plan& root_;
    std::vector<StandIn> stand_ins_;
    Translator translator_;
};

void rewrite_query(duckdb::OptimizerExtensionInput& input, Plan& plan) {
    Value is_on;
    input.context.TryGetCurrentSetting(kRewriteSetting, is_on);
    if (!StatementNotes::of(input.context).may_be_rewritten || is_on != Value::BOOLEAN(true)) return;
    auto& query = plan->type == LOGICAL_EXPLAIN ? plan->children[0] : plan;
    auto stand_ins = find_stand_ins(input.context);
    if (stand_ins.empty() || has_any(*query, forbids_rewrite)) return;
    query->ResolveOperatorTypes();
    std::optional<Rewriter> rewriter;
    attempt([&] { rewriter.emplace(input, query, std::move(stand_ins)); });
    if (rewriter) rewriter->visit(query);
}

}  // namespace

void register_rewrite(duckdb::DBConfig& config) {
    config.AddExtensionOption(kRewriteSetting, "Answer queries from materialized views that are current",
                              LogicalType::BOOLEAN, Value::BOOLEAN(true), nullptr, duckdb::SetScope::SESSION);
    duckdb::OptimizerExtension extension;
    extension.pre_optimize_function = rewrite_query;
    duckdb::OptimizerExtension::Register(config, extension);
}

}  // namespace upwell
