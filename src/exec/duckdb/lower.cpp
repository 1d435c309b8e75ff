// From our operators to DuckDB's, one for one.
#include "exec/duckdb/lower.hpp"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/error.hpp"
#include "exec/duckdb/query.hpp"
#include "exec/sound_try.hpp"
#include "plan/build.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::JoinType;
using duckdb::LogicalOperatorType;
using duckdb::make_uniq;

struct Lowered {
    LogicalPlan plan;
    // The node's columns, as references to the plan's bindings.
    Exprs columns;
};

Exprs references(idx_t table, const duckdb::vector<LogicalType>& types) {
    return mapped(every_position(types.size()), [&](idx_t i) -> Expr {
        return std::make_shared<duckdb::BoundColumnRefExpression>(types[i], duckdb::ColumnBinding(table, i));
    });
}

// DuckDB gets a column that it sorts by back from the sort key, where -0.0 has become 0.0. An expression is left alone.
void keep_sign_of_zero(OwnedExpr& key) {
    const auto is_float = [](const LogicalType& type) { return type.IsFloating(); };
    if (!duckdb::TypeVisitor::Contains(key->return_type, is_float)) return;
    const auto value = share(std::move(key));
    key = only_if(is_not_null(value), value)->Copy();
}

template <class... Plans>
LogicalPlan over(LogicalPlan parent, Plans... children) {
    (parent->children.push_back(std::move(children)), ...);
    return parent;
}

class Lowering {
public:
    explicit Lowering(Execution& execution)
        : execution_(execution), context_(execution.place().context), functions_(context_) {}

    Optimize optimize() const { return optimize_; }

    Lowered lower(const Node& node) {
        return std::visit([&](const auto& op) { return lower(node, op); }, node.op);
    }

private:
    Lowered input(const Node& node, size_t i) {
        const auto& child = node.inputs[i];
        if (!execution_.is_computed_apart(*child)) return lower(*child);
        const auto table = tables_++;
        const auto& rows = held_.emplace_back(execution_.materialize(child));
        return {make_uniq<duckdb::LogicalColumnDataGet>(table, child->types(), *rows),
                references(table, child->types())};
    }

    Expr bind(const Expr& expr, const Exprs& columns) const {
        return substitute(with_sound_try(execution_.with_values(expr)), columns);
    }
    Exprs bind(const Exprs& exprs, const Exprs& columns) const {
        return mapped(exprs, [&](const Expr& expr) { return bind(expr, columns); });
    }

    Lowered projected(LogicalPlan plan, const Exprs& values) {
        const auto table = tables_++;
        return {over(make_uniq<duckdb::LogicalProjection>(table, copies(values)), std::move(plan)),
                references(table, types_of(values))};
    }

    // For operators that take their input's columns by position.
    LogicalPlan exactly(Lowered rows) { return projected(std::move(rows.plan), rows.columns).plan; }

    // DuckDB reorders the conditions of one filter, so one that can fail gets its own.
    static LogicalPlan filtered(LogicalPlan plan, const Exprs& conditions) {
        for (size_t i = 0; i < conditions.size(); i++) {
            if (i == 0 || can_fail(*conditions[i])) plan = over(make_uniq<duckdb::LogicalFilter>(), std::move(plan));
            plan->expressions.push_back(conditions[i]->Copy());
        }
        return plan;
    }

    Lowered unnested(Lowered rows, const Exprs& lists, const duckdb::vector<LogicalType>& types) {
        const auto table = tables_++;
        auto plan = over(make_uniq<duckdb::LogicalUnnest>(table), std::move(rows.plan));
        for (size_t i = 0; i < lists.size(); i++) {
            auto unnest = make_uniq<duckdb::BoundUnnestExpression>(types[i]);
            unnest->child = bind(lists[i], rows.columns)->Copy();
            plan->expressions.push_back(std::move(unnest));
        }
        return {std::move(plan), concat(rows.columns, references(table, types))};
    }

    Lowered windowed(Lowered rows, const Exprs& functions) {
        const auto table = tables_++;
        auto plan = over(make_uniq<duckdb::LogicalWindow>(table), std::move(rows.plan));
        plan->expressions = copies(bind(functions, rows.columns));
        for (auto& function : plan->expressions) {
            auto& call = function->Cast<duckdb::BoundWindowExpression>();
            std::ranges::for_each(call.partitions, keep_sign_of_zero);
            for (auto& order : call.orders) keep_sign_of_zero(order.expression);
        }
        return {std::move(plan), concat(rows.columns, references(table, types_of(functions)))};
    }

    // Each condition compares a left side with a right side.
    Lowered compared(const Node& node, JoinType type, LogicalOperatorType kind, const Exprs& conditions) {
        auto left = input(node, 0);
        return compared(std::move(left), input(node, 1), type, kind, conditions);
    }

    Lowered compared(Lowered left, Lowered right, JoinType type, LogicalOperatorType kind, Exprs conditions) {
        const auto columns = concat(left.columns, right.columns);
        if (conditions.empty()) conditions = {compare(boolean(true), Comparison::COMPARE_EQUAL, boolean(true))};
        auto join = make_uniq<duckdb::LogicalComparisonJoin>(type, kind);
        for (const auto& condition : bind(conditions, columns)) {
            const auto sides = as_comparison(*condition).value();
            auto& added = join->conditions.emplace_back();
            added.left = sides.left->Copy();
            added.right = sides.right->Copy();
            added.comparison = sides.comparison;
            if (kind != LogicalOperatorType::LOGICAL_ASOF_JOIN) continue;
            keep_sign_of_zero(added.left);
            keep_sign_of_zero(added.right);
        }
        join->mark_index = tables_++;
        const auto found = type == JoinType::MARK
                               ? coalesce(references(join->mark_index, {LogicalType::BOOLEAN})[0], boolean(false))
                               : boolean(type == JoinType::SEMI);
        return {over(std::move(join), std::move(left.plan), std::move(right.plan)),
                type == JoinType::INNER || type == JoinType::LEFT ? columns : concat(left.columns, {found})};
    }

    Lowered lower(const Node& node, const Scan& op) {
        const auto files = execution_.files_of(node);
        execution_.count_read(files->live_rows());
        optimize_ = Optimize::Yes;
        const auto table = tables_++;
        duckdb::vector<LogicalType> types;
        for (const auto& column : files->schema) types.push_back(column.type);
        const auto all = references(table, types);
        return {scan_operator(context_, files, table), mapped(op.columns, [&](idx_t at) { return all.at(at); })};
    }

    Lowered lower(const Node& node, const NoRows& /*op*/) {
        const auto table = tables_++;
        return {make_uniq<duckdb::LogicalEmptyResult>(
                    node.types(), duckdb::LogicalOperator::GenerateColumnBindings(table, node.width())),
                references(table, node.types())};
    }

    Lowered lower(const Node& /*node*/, const OneRow& /*op*/) {
        return projected(make_uniq<duckdb::LogicalDummyScan>(tables_++), {boolean(true)});
    }

    Lowered lower(const Node& node, const Work& op) {
        const auto table = tables_++;
        auto& loop = loops_.at(op.id);
        loop.is_recurring |= op.is_recurring;
        return {make_uniq<duckdb::LogicalCTERef>(table, loop.table, node.types(),
                                                 duckdb::vector<std::string>(node.width(), "column"), op.is_recurring),
                references(table, node.types())};
    }

    Lowered lower(const Node& node, const Filter& op) {
        const auto& below = *node.inputs[0];
        auto conditions = op.conditions;
        // As a semi or anti join, DuckDB may build its hash table on either side.
        for (const auto type : {JoinType::SEMI, JoinType::ANTI}) {
            if (!below.is<Exists>() || execution_.is_computed_apart(below)) break;
            const auto test = type == JoinType::SEMI ? below.last() : negation(below.last());
            if (std::erase_if(conditions, [&](const Expr& condition) { return same(condition, test); }) == 0) continue;
            auto rows = compared(below, type, LogicalOperatorType::LOGICAL_COMPARISON_JOIN, below.as<Exists>()->keys);
            return {filtered(std::move(rows.plan), bind(conditions, rows.columns)), rows.columns};
        }
        auto rows = input(node, 0);
        return {filtered(std::move(rows.plan), bind(conditions, rows.columns)), rows.columns};
    }

    Lowered lower(const Node& node, const Project& op) {
        auto rows = input(node, 0);
        const auto values = bind(op.values, rows.columns);
        // A projection between two joins would keep DuckDB from reordering them.
        if (std::ranges::all_of(op.values, [](const Expr& value) { return as_column(value).has_value(); }))
            return {std::move(rows.plan), values};
        return projected(std::move(rows.plan), values);
    }

    Lowered lower(const Node& node, const Union& /*op*/) {
        duckdb::vector<LogicalPlan> inputs;
        for (size_t i = 0; i < node.inputs.size(); i++) inputs.push_back(exactly(input(node, i)));
        const auto table = tables_++;
        return {make_uniq<duckdb::LogicalSetOperation>(table, node.width(), std::move(inputs),
                                                       LogicalOperatorType::LOGICAL_UNION, true),
                references(table, node.types())};
    }

    Lowered lower(const Node& node, const Repeat& op) {
        auto rows = unnested(input(node, 0), {functions_.call("range", {op.count})}, {LogicalType::BIGINT});
        rows.columns.pop_back();
        return rows;
    }

    Lowered lower(const Node& node, const Expand& op) {
        const auto all = node.types();
        const duckdb::vector<LogicalType> own(all.begin() + static_cast<ptrdiff_t>(node.inputs[0]->width()), all.end());
        auto rows = input(node, 0);
        if (!op.function) return unnested(std::move(rows), op.arguments, own);
        rows = projected(std::move(rows.plan), concat(bind(op.arguments, rows.columns), rows.columns));
        auto plan = over(op.function->Copy(context_), std::move(rows.plan));
        auto& get = plan->Cast<duckdb::LogicalGet>();
        get.table_index = tables_++;
        for (auto i = op.arguments.size(); i < rows.columns.size(); i++) get.projected_input.push_back(i);
        const Exprs passed(rows.columns.begin() + static_cast<ptrdiff_t>(op.arguments.size()), rows.columns.end());
        return projected(std::move(plan), concat(passed, references(get.table_index, own)));
    }

    Lowered cross_product(const Node& node) {
        optimize_ = Optimize::Yes;
        auto rows = input(node, 0);
        for (size_t i = 1; i < node.inputs.size(); i++) {
            auto next = input(node, i);
            rows = {make_uniq<duckdb::LogicalCrossProduct>(std::move(rows.plan), std::move(next.plan)),
                    concat(rows.columns, next.columns)};
        }
        return rows;
    }

    Lowered lower(const Node& node, const Join& op) {
        auto rows = cross_product(node);
        return {filtered(std::move(rows.plan), bind(op.conditions, rows.columns)), rows.columns};
    }

    Lowered lower(const Node& node, const Threshold& op) {
        auto rows = cross_product(node);
        rows.columns.back() = bind(op.test, rows.columns);
        return rows;
    }

    Lowered lower(const Node& node, const OuterJoin& op) {
        auto left = input(node, 0);
        auto right = input(node, 1);
        // What is padded must be a column, not an expression still to be worked out.
        right = projected(std::move(right.plan), right.columns);
        if (op.keeps == OuterJoin::Keeps::Both) left = projected(std::move(left.plan), left.columns);
        const auto columns = concat(left.columns, right.columns);
        const auto type = op.keeps == OuterJoin::Keeps::Left ? JoinType::LEFT : JoinType::OUTER;
        return {duckdb::LogicalComparisonJoin::CreateJoin(context_, type, duckdb::JoinRefType::REGULAR,
                                                          std::move(left.plan), std::move(right.plan),
                                                          bind(all_of(op.conditions), columns)->Copy()),
                columns};
    }

    Lowered lower(const Node& node, const Exists& op) {
        return compared(node, JoinType::MARK, LogicalOperatorType::LOGICAL_COMPARISON_JOIN, op.keys);
    }

    Lowered lower(const Node& node, const AsOf& op) {
        return compared(node, JoinType::INNER, LogicalOperatorType::LOGICAL_ASOF_JOIN, concat(op.keys, {op.starts}));
    }

    // Only a hashed probe with no limit.
    Lowered lower(const Node& node, const Probe& op) {
        auto left = input(node, 0);
        const auto width = left.columns.size();
        const auto& stored = *node.inputs[1];
        const auto& relation = stored.as<Scan>()->relation;
        execution_.note(fmt::format("{}, a join reads all of {}",
                                    execution_.lacks_index(node) ? "with the cache off" : "for so large a change",
                                    relation->name));
        auto all = lower(stored, Scan{relation, every_position(relation->schema.size())});
        auto right = projected(filtered(std::move(all.plan), bind(concat(op.only, op.filter), all.columns)),
                               concat(all.columns, {boolean(true)}));
        const auto keys = mapped(op.keys, [&](const Probe::Key& key) {
            return compare(key.value,
                           key.null_matches ? Comparison::COMPARE_NOT_DISTINCT_FROM : Comparison::COMPARE_EQUAL,
                           shift(key.indexed, static_cast<int64_t>(width)));
        });
        const auto type = op.output == Probe::Output::Whether   ? JoinType::MARK
                          : op.output == Probe::Output::Matches ? JoinType::INNER
                                                                : JoinType::LEFT;
        auto rows =
            compared(std::move(left), std::move(right), type, LogicalOperatorType::LOGICAL_COMPARISON_JOIN, keys);
        if (type == JoinType::MARK) return rows;
        Exprs columns(rows.columns.begin(), rows.columns.begin() + static_cast<ptrdiff_t>(width));
        for (const auto at : op.columns) columns.push_back(rows.columns[width + at]);
        if (type == JoinType::LEFT) columns.push_back(is_not_null(rows.columns.back()));
        return {std::move(rows.plan), columns};
    }

    Lowered lower(const Node& node, const Aggregate& op) {
        auto rows = input(node, 0);
        const auto groups = tables_++;
        const auto results = tables_++;
        auto plan = make_uniq<duckdb::LogicalAggregate>(groups, results, copies(bind(op.aggregates, rows.columns)));
        plan->groups = copies(bind(op.groups, rows.columns));
        const auto all = every_position(op.groups.size());
        if (!all.empty()) plan->grouping_sets.emplace_back(all.begin(), all.end());
        return {over(std::move(plan), std::move(rows.plan)),
                concat(references(groups, types_of(op.groups)), references(results, types_of(op.aggregates)))};
    }

    Lowered lower(const Node& node, const Window& op) { return windowed(input(node, 0), op.functions); }

    Lowered lower(const Node& node, const Top& op) {
        auto rows = input(node, 0);
        const auto limit = static_cast<int64_t>(op.limit);
        if (op.partition.empty() && op.ties == Top::Ties::Cut) {
            auto order = order_nodes(op.order);
            for (auto& key : order) {
                key.expression = bind(share(std::move(key.expression)), rows.columns)->Copy();
                keep_sign_of_zero(key.expression);
            }
            if (!order.empty())
                rows.plan = over(make_uniq<duckdb::LogicalOrder>(std::move(order)), std::move(rows.plan));
            return {over(make_uniq<duckdb::LogicalLimit>(duckdb::BoundLimitNode::ConstantValue(limit),
                                                         duckdb::BoundLimitNode()),
                         std::move(rows.plan)),
                    rows.columns};
        }
        const auto function =
            op.ties == Top::Ties::Cut ? duckdb::ExpressionType::WINDOW_ROW_NUMBER : duckdb::ExpressionType::WINDOW_RANK;
        auto ranked = windowed({std::move(rows.plan), rows.columns}, {ranking(function, op.partition, op.order)});
        return {filtered(std::move(ranked.plan),
                         {compare(ranked.columns.back(), Comparison::COMPARE_LESSTHANOREQUALTO, bigint(limit))}),
                rows.columns};
    }

    Lowered lower(const Node& node, const Recursive& op) {
        auto base = exactly(input(node, 0));
        const auto table = tables_++;
        loops_[op.id] = {table};
        auto step = input(node, 1);
        step.columns.resize(node.width());
        const auto columns = references(table, node.types());
        auto plan = make_uniq<duckdb::LogicalRecursiveCTE>("recursion", table, node.width(), op.keeps_duplicates,
                                                           copies(bind(op.keys, columns)), std::move(base),
                                                           exactly(std::move(step)));
        plan->ref_recurring = loops_.at(op.id).is_recurring;
        return {std::move(plan), columns};
    }

    template <class Other>
    Lowered lower(const Node& /*node*/, const Other& /*op*/) {
        raise_fault(Fault::Defect, "an operator that DuckDB lacks was handed to it");
    }

    struct Loop {
        idx_t table = 0;
        bool is_recurring = false;
    };

    Execution& execution_;
    duckdb::ClientContext& context_;
    Functions functions_;
    idx_t tables_ = 1;
    std::map<idx_t, Loop> loops_;
    std::vector<Rows> held_;
    Optimize optimize_ = Optimize::No;
};

}  // namespace

void run_in_duckdb(Execution& execution, const NodePtr& node, const Outlet& outlet) {
    auto& context = execution.place().context;
    if (const auto* op = node->as<Constant>())
        return void(run_whole_query(context, op->plan->Copy(context), node->types(), outlet));
    Lowering lowering(execution);
    auto rows = lowering.lower(*node);
    execution.place().activity.throw_if_cancelled();
    run_query(context, std::move(rows.plan), copies(rows.columns), lowering.optimize(), outlet);
}

}  // namespace upwell
