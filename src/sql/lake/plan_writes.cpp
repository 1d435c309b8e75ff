// The physical plans of the statements that change a table's rows.
#include <duckdb/execution/operator/persistent/physical_merge_into.hpp>
#include <duckdb/execution/operator/projection/physical_projection.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/operator/logical_create_table.hpp>
#include <duckdb/planner/operator/logical_delete.hpp>
#include <duckdb/planner/operator/logical_insert.hpp>
#include <duckdb/planner/operator/logical_merge_into.hpp>
#include <duckdb/planner/operator/logical_update.hpp>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/lake/csv_dates.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/entries.hpp"
#include "sql/lake/write_operator.hpp"

namespace upwell {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::MergeActionType;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;
using Expressions = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

StatementEdit::Options edit_of(duckdb::TableCatalogEntry& table, const std::string& operation) {
    const auto object = table.Cast<LakeTable>().object();
    if (object->kind == ObjectKind::MaterializedView) {
        fail(duckdb::ExceptionType::BINDER,
             "cannot change the rows of the materialized view {0}; change its sources, then REFRESH MATERIALIZED "
             "VIEW {0}",
             object->name.text());
    }
    // It refuses an external table.
    LakeDatabase::of(table.catalog.GetDatabase()).names().table(*object);
    return {object->name, [object, operation](LakeTransaction& transaction) -> TableWrite& {
                return transaction.write(*object, operation);
            }};
}

duckdb::unique_ptr<duckdb::Expression> row_id_at(idx_t column) {
    return duckdb::make_uniq<duckdb::BoundReferenceExpression>(duckdb::LogicalType::ROW_TYPE, column);
}

// The new row in the table's order, and then the old row's id. The binder has given every column an expression.
Expressions updated_row(const duckdb::vector<duckdb::PhysicalIndex>& columns, Expressions expressions,
                        const Expressions& defaults, idx_t row_id_column) {
    ensure(columns.size() == defaults.size(), "an update sets every column");
    Expressions row(columns.size());
    for (idx_t index = 0; index < columns.size(); ++index) {
        const idx_t column = columns[index].index;
        const bool is_default = expressions[index]->type == duckdb::ExpressionType::VALUE_DEFAULT;
        row[column] = is_default ? defaults[column]->Copy() : std::move(expressions[index]);
    }
    row.push_back(row_id_at(row_id_column));
    return row;
}

Expressions inserted_row(duckdb::BoundMergeIntoAction& action, const Expressions& defaults) {
    if (action.column_index_map.empty()) return std::move(action.expressions);
    Expressions row;
    for (idx_t column = 0; column < defaults.size(); ++column) {
        const idx_t given = action.column_index_map[duckdb::PhysicalIndex(column)];
        row.push_back(given == duckdb::DConstants::INVALID_INDEX ? defaults[column]->Copy()
                                                                 : std::move(action.expressions[given]));
    }
    return row;
}

// The statement lists the other columns, so these take their defaults.
void fill_partition(duckdb::LogicalInsert& op, const std::map<std::string, duckdb::Value>& values) {
    for (const auto& [name, value] : values) {
        if (!op.table.ColumnExists(name) || op.table.GetColumn(name).Type() != value.type()) {
            raise_fault(Fault::Conflict, "the table's partition columns have changed");
        }
        const auto column = op.table.GetColumn(name).Physical();
        if (op.column_index_map.empty() || op.column_index_map[column] != duckdb::DConstants::INVALID_INDEX) {
            fail(duckdb::ExceptionType::BINDER, "the INSERT gives {} both in PARTITION and among its columns",
                 quote_name(name));
        }
        op.bound_defaults[column.index] = duckdb::make_uniq<duckdb::BoundConstantExpression>(value);
    }
}

PhysicalOperator& project(PhysicalPlanGenerator& planner, PhysicalOperator& input, Expressions expressions) {
    duckdb::vector<duckdb::LogicalType> types;
    for (const auto& expression : expressions) types.push_back(expression->return_type);
    auto& projection =
        planner.Make<duckdb::PhysicalProjection>(std::move(types), std::move(expressions), input.estimated_cardinality);
    projection.children.push_back(input);
    return projection;
}

PhysicalOperator& write(PhysicalPlanGenerator& planner, PhysicalOperator& input, WriteOperator::Options options) {
    // Rows that the user sorted are written by one thread, so that the files' statistics stay narrow.
    options.keeps_order = options.kind == WriteKind::Insert && PhysicalPlanGenerator::OrderPreservationRecursive(
                                                                   input) == duckdb::OrderPreservationType::FIXED_ORDER;
    auto& sink = planner.Make<WriteOperator>(std::move(options));
    sink.children.push_back(input);
    return sink;
}

duckdb::unique_ptr<duckdb::MergeIntoOperator> plan_action(PhysicalPlanGenerator& planner, duckdb::LogicalMergeInto& op,
                                                          duckdb::BoundMergeIntoAction& action,
                                                          const std::shared_ptr<StatementEdit>& edit) {
    auto planned = duckdb::make_uniq<duckdb::MergeIntoOperator>();
    planned->action_type = action.action_type;
    planned->condition = std::move(action.condition);
    const auto write_as = [&](WriteKind kind) {
        planned->op =
            planner.Make<WriteOperator>(WriteOperator::Options{kind, edit, op.table.GetTypes(), op.return_chunk});
    };
    switch (action.action_type) {
        case MergeActionType::MERGE_INSERT:
            planned->expressions = inserted_row(action, op.bound_defaults);
            write_as(WriteKind::Insert);
            break;
        case MergeActionType::MERGE_UPDATE:
            planned->expressions =
                updated_row(action.columns, std::move(action.expressions), op.bound_defaults, op.row_id_start);
            write_as(WriteKind::Update);
            break;
        case MergeActionType::MERGE_DELETE:
            planned->expressions.push_back(row_id_at(op.row_id_start));
            write_as(WriteKind::Delete);
            break;
        default: planned->expressions = std::move(action.expressions);
    }
    return planned;
}

}  // namespace

PhysicalOperator& LakeDatabase::PlanCreateTableAs(ClientContext& context, PhysicalPlanGenerator& planner,
                                                  duckdb::LogicalCreateTable& op, PhysicalOperator& plan) {
    const auto& info = op.info->Base();
    const ObjectName name{op.schema.name, info.table};
    const auto mode = if_exists(info);
    may_create(*LakeTransaction::of(context).names(), ObjectKind::Table, name, mode);
    const auto definition = to_definition(info, StatementNotes::of(context).clauses);
    Expressions casts;
    for (idx_t column = 0; column < definition.schema.size(); ++column) {
        const auto& stored = definition.schema[column];
        auto value = duckdb::make_uniq<duckdb::BoundReferenceExpression>(stored.name, plan.types[column], column);
        casts.push_back(duckdb::BoundCastExpression::AddCastToType(context, std::move(value), stored.type));
    }
    const auto open = [name, definition, mode](LakeTransaction& transaction) -> TableWrite& {
        return transaction.create(name, definition, mode, "CREATE TABLE AS SELECT");
    };
    auto edit =
        std::make_shared<StatementEdit>(StatementEdit::Options{.table = name, .open = open, .may_repeat_keys = true});
    return write(planner, project(planner, plan, std::move(casts)), {WriteKind::Insert, std::move(edit)});
}

PhysicalOperator& LakeDatabase::PlanInsert(ClientContext& context, PhysicalPlanGenerator& planner,
                                           duckdb::LogicalInsert& op, duckdb::optional_ptr<PhysicalOperator> plan) {
    const auto& notes = StatementNotes::of(context);
    if (notes.copies) refuse_guessed_dates(*plan);
    auto options = edit_of(op.table, notes.overwrites ? "INSERT OVERWRITE" : "WRITE");
    options.may_repeat_keys = options.only_inserts = true;
    if (notes.partition) fill_partition(op, *notes.partition);
    if (notes.overwrites) {
        options.overwritten_partitions = notes.partition;
        options.open = [open = options.open, object = op.table.Cast<LakeTable>().object(),
                        is_whole = !notes.partition](LakeTransaction& transaction) -> TableWrite& {
            // Even if it finds nothing to replace, it is no blind append.
            transaction.read(*object);
            auto& table = open(transaction);
            if (is_whole) table.rows().reset();
            return table;
        };
    }
    auto& rows = op.column_index_map.empty() ? *plan : planner.ResolveDefaultsProjection(op, *plan);
    return write(planner, rows,
                 {WriteKind::Insert, std::make_shared<StatementEdit>(options), op.table.GetTypes(), op.return_chunk});
}

PhysicalOperator& LakeDatabase::PlanDelete(ClientContext& /*context*/, PhysicalPlanGenerator& planner,
                                           duckdb::LogicalDelete& op, PhysicalOperator& plan) {
    auto options = edit_of(op.table, "DELETE");
    options.removes_rows = true;
    return write(planner, project(planner, plan, std::move(op.expressions)),
                 {WriteKind::Delete, std::make_shared<StatementEdit>(options), op.table.GetTypes(), op.return_chunk});
}

PhysicalOperator& LakeDatabase::PlanUpdate(ClientContext& /*context*/, PhysicalPlanGenerator& planner,
                                           duckdb::LogicalUpdate& op, PhysicalOperator& plan) {
    auto options = edit_of(op.table, "UPDATE");
    options.removes_rows = true;
    options.may_repeat_keys = op.update_is_del_and_insert;
    auto row = updated_row(op.columns, std::move(op.expressions), op.bound_defaults, plan.types.size() - 1);
    return write(planner, project(planner, plan, std::move(row)),
                 {WriteKind::Update, std::make_shared<StatementEdit>(options), op.table.GetTypes(), op.return_chunk});
}

PhysicalOperator& LakeDatabase::PlanMergeInto(ClientContext& context, PhysicalPlanGenerator& planner,
                                              duckdb::LogicalMergeInto& op, PhysicalOperator& plan) {
    if (StatementNotes::of(context).overwrites) refuse_unsupported("INSERT OVERWRITE with ON CONFLICT");
    if (StatementNotes::of(context).partition)
        refuse_unsupported("PARTITION with ON CONFLICT", "give its values among the columns");
    auto options = edit_of(op.table, "MERGE");
    options.removes_rows = true;
    for (const auto& action : op.actions | std::views::values | std::views::join) {
        if (action->action_type == MergeActionType::MERGE_INSERT || action->update_is_del_and_insert) {
            options.may_repeat_keys = true;
        }
    }
    const auto edit = std::make_shared<StatementEdit>(options);
    std::map<duckdb::MergeActionCondition, duckdb::vector<duckdb::unique_ptr<duckdb::MergeIntoOperator>>> actions;
    for (const auto& [condition, bound_actions] : op.actions) {
        for (const auto& action : bound_actions) actions[condition].push_back(plan_action(planner, op, *action, edit));
    }
    auto& merge = planner.Make<duckdb::PhysicalMergeInto>(op.types, std::move(actions), op.row_id_start,
                                                          op.source_marker, !op.return_chunk, op.return_chunk);
    merge.children.push_back(plan);
    return merge;
}

}  // namespace upwell
