#include "plan/translator.hpp"

#include <duckdb/planner/operator/list.hpp>

#include "base/error.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::LogicalOperator;
using enum duckdb::LogicalOperatorType;

// Whether the operator reads no table, no clock and nothing of the query around it.
class ConstantCheck {
public:
    bool passes(LogicalOperator& op) {
        if (op.type == LOGICAL_GET && scanned_rows(op.Cast<duckdb::LogicalGet>())) return false;
        if (op.type == LOGICAL_DELIM_GET) return open_subqueries_ > 0;
        if (op.type == LOGICAL_CTE_REF) return ctes_.contains(op.Cast<duckdb::LogicalCTERef>().cte_index);
        if (op.type == LOGICAL_RECURSIVE_CTE || op.type == LOGICAL_MATERIALIZED_CTE) {
            ctes_.insert(op.Cast<duckdb::LogicalCTE>().table_index);
        }
        bool reads_clock = false;
        duckdb::LogicalOperatorVisitor::EnumerateExpressions(
            op, [&](OwnedExpr* expr) { reads_clock = reads_clock || has_placeholder(**expr); });
        if (reads_clock) return false;
        for (size_t i = 0; i < op.children.size(); i++) {
            const int opened = op.type == LOGICAL_DELIM_JOIN && i == 1 ? 1 : 0;
            open_subqueries_ += opened;
            if (!passes(*op.children[i])) return false;
            open_subqueries_ -= opened;
        }
        return true;
    }

private:
    std::set<idx_t> ctes_;
    int open_subqueries_ = 0;
};

// These are simple enough for the plan to see into.
bool is_trivial(const LogicalOperator& op) {
    if (op.type == LOGICAL_PROJECTION) return is_trivial(*op.children[0]);
    return op.type == LOGICAL_DUMMY_SCAN || op.type == LOGICAL_EMPTY_RESULT;
}

}  // namespace

Translator::Translator(duckdb::ClientContext& context, std::function<RelationPtr(const FileSet&)> source_of)
    : context_(context), functions_(context), source_of_(std::move(source_of)) {}

NodePtr Translator::rows_of(LogicalOperator& op) {
    auto scope = translate(op);
    const auto values = outputs(scope, op);
    return project(scope.node, values);
}

Scope Translator::translate(LogicalOperator& op) {
    if (!is_trivial(op) && ConstantCheck().passes(op)) return constant_rows(op);
    switch (op.type) {
        case LOGICAL_GET: return table(op);
        case LOGICAL_DUMMY_SCAN: return {one_row()};
        case LOGICAL_EMPTY_RESULT:
            return named_scope(op, no_rows(mapped(op.types, [](const auto& type) { return Field{"none", type}; })));
        case LOGICAL_EXPRESSION_GET: return values(op);
        case LOGICAL_DELIM_GET: return named_scope(op, outer_values_.at(outer_values_.size() - 1));
        case LOGICAL_PROJECTION: return projection(op);
        case LOGICAL_UNNEST: return unnest(op);
        case LOGICAL_FILTER: {
            auto scope = translate(*op.children[0]);
            keep_rows(scope, mapped(op.expressions, [&](const OwnedExpr& test) { return scope.bind(*test); }));
            return scope;
        }
        case LOGICAL_ORDER_BY: {
            auto scope = translate(*op.children[0]);
            scope.order = resolve(scope, op.Cast<duckdb::LogicalOrder>().orders);
            return scope;
        }
        case LOGICAL_CROSS_PRODUCT: {
            auto left = translate(*op.children[0]);
            return inner_join(std::move(left), translate(*op.children[1]), {});
        }
        case LOGICAL_COMPARISON_JOIN:
        case LOGICAL_ANY_JOIN:
        case LOGICAL_DELIM_JOIN:
        case LOGICAL_ASOF_JOIN: return any_join(op);
        case LOGICAL_AGGREGATE_AND_GROUP_BY: return grouping(op);
        case LOGICAL_DISTINCT: return distinct_rows(op);
        case LOGICAL_UNION: return union_of(op);
        case LOGICAL_EXCEPT:
        case LOGICAL_INTERSECT: return set_operation(op);
        case LOGICAL_WINDOW: return windows(op);
        case LOGICAL_LIMIT: return limit(op);
        case LOGICAL_MATERIALIZED_CTE: return cte(op);
        case LOGICAL_RECURSIVE_CTE: return recursion(op);
        case LOGICAL_CTE_REF: return cte_rows(op);
        default: raise_fault(Fault::Defect, "no translation for DuckDB's operator " + op.GetName());
    }
}

Expr Translator::resolve(Scope& scope, const duckdb::Expression& expr) const {
    return scalars_.attach(scope, scope.bind(expr));
}

Exprs Translator::resolve(Scope& scope, const duckdb::vector<OwnedExpr>& exprs) const {
    return mapped(exprs, [&](const OwnedExpr& expr) { return resolve(scope, *expr); });
}

Orderings Translator::resolve(Scope& scope, const duckdb::vector<duckdb::BoundOrderByNode>& orders) const {
    auto order = orderings_of(orders);
    for (auto& ordering : order) ordering.value = resolve(scope, *ordering.value);
    return order;
}

Exprs Translator::outputs(Scope& scope, LogicalOperator& op) const {
    return mapped(op.GetColumnBindings(), [&](const duckdb::ColumnBinding& binding) {
        return scalars_.attach(scope, scope.values.at(binding));
    });
}

void Translator::keep_rows(Scope& scope, const Exprs& conditions) const {
    auto plain = conjuncts(conditions);
    const auto later = std::ranges::stable_partition(plain, [](const Expr& test) { return !has_placeholder(*test); });
    const Exprs with_scalars(later.begin(), later.end());
    plain.erase(later.begin(), later.end());
    scope.node = push_filter(scope.node, plain);
    for (const auto& condition : with_scalars) {
        const auto test = scalars_.attach_condition(scope, condition);
        scope.node = push_filter(scope.node, {test});
    }
}

Scope Translator::named_scope(LogicalOperator& op, const NodePtr& node) {
    Scope scope{node};
    scope.name(op.GetColumnBindings(), 0);
    return scope;
}

}  // namespace upwell
