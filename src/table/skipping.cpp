#include "table/skipping.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/in_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>

namespace upwell {
namespace {

using duckdb::ExpressionType;
using duckdb::TableFilter;
using duckdb::TableFilterType;
using duckdb::Value;

bool fails_comparison(ExpressionType comparison, const Value& constant, const Value& min, const Value& max) {
    switch (comparison) {
        case ExpressionType::COMPARE_EQUAL: return constant < min || constant > max;
        case ExpressionType::COMPARE_NOTEQUAL: return constant == min && constant == max;
        case ExpressionType::COMPARE_LESSTHAN: return min >= constant;
        case ExpressionType::COMPARE_LESSTHANOREQUALTO: return min > constant;
        case ExpressionType::COMPARE_GREATERTHAN: return max <= constant;
        case ExpressionType::COMPARE_GREATERTHANOREQUALTO: return max < constant;
        default: return false;
    }
}

// DuckDB's own test knows only the first eight bytes of a string, which dates and ids as text often share.
bool fails_between(const TableFilter& filter, const Value& min, const Value& max) {
    const auto child_fails = [&](const auto& child) { return child && fails_between(*child, min, max); };
    switch (filter.filter_type) {
        case TableFilterType::CONSTANT_COMPARISON: {
            const auto& test = filter.Cast<duckdb::ConstantFilter>();
            return fails_comparison(test.comparison_type, test.constant, min, max);
        }
        case TableFilterType::IN_FILTER:
            return std::ranges::all_of(filter.Cast<duckdb::InFilter>().values, [&](const Value& value) {
                return fails_comparison(ExpressionType::COMPARE_EQUAL, value, min, max);
            });
        case TableFilterType::CONJUNCTION_AND:
            return std::ranges::any_of(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters, child_fails);
        case TableFilterType::CONJUNCTION_OR:
            return std::ranges::all_of(filter.Cast<duckdb::ConjunctionOrFilter>().child_filters, child_fails);
        case TableFilterType::OPTIONAL_FILTER: return child_fails(filter.Cast<duckdb::OptionalFilter>().child_filter);
        default: return false;
    }
}

bool never_holds(duckdb::ClientContext& context, const duckdb::Expression& test) {
    Value result;
    return test.IsFoldable() && duckdb::ExpressionExecutor::TryEvaluateScalar(context, test, result) &&
           (result.IsNull() || !result.GetValue<bool>());
}

// A partition has one value, so any expression of it can be tried.
bool fails_for(duckdb::ClientContext& context, const TableFilter& filter, const Value& value) {
    if (filter.filter_type == TableFilterType::CONJUNCTION_AND) {
        return std::ranges::any_of(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters,
                                   [&](const auto& child) { return fails_for(context, *child, value); });
    }
    if (filter.filter_type != TableFilterType::EXPRESSION_FILTER) return false;
    return never_holds(context, *filter.ToExpression(duckdb::BoundConstantExpression(value)));
}

}  // namespace

bool may_match(duckdb::ClientContext& context, const ReadRequest& request, const DataFile& file) {
    return !request.filters || std::ranges::none_of(request.filters->filters, [&](const auto& entry) {
        const auto& [position, filter] = entry;
        const auto column = request.columns[position];
        if (duckdb::IsVirtualColumn(column)) return false;
        auto [summary, min, max] = file.parquet()->statistics(request.schema, column);
        if (filter->CheckStatistics(summary) == duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE) return true;
        const bool has_text_bounds = min.type() == duckdb::LogicalType::VARCHAR && !min.IsNull() && !max.IsNull();
        if (has_text_bounds && fails_between(*filter, min, max)) return true;
        return file.parquet()->facts().partition.contains(request.schema[column].stored_name()) &&
               fails_for(context, *filter, min);
    });
}

std::set<uint64_t> files_failing(duckdb::ClientContext& context, const duckdb::LogicalGet& scan, const FileSet& rows,
                                 const duckdb::Expression& condition) {
    using duckdb::BoundColumnRefExpression;
    using duckdb::ExpressionIterator;
    std::set<duckdb::idx_t> columns;
    ExpressionIterator::VisitExpression<BoundColumnRefExpression>(condition, [&](const auto& column) {
        columns.insert(scan.GetColumnIds().at(column.binding.column_index).GetPrimaryIndex());
    });
    if (!condition.CanThrow() || columns.size() != 1 || duckdb::IsVirtualColumn(*columns.begin())) return {};
    const auto& column = rows.schema[*columns.begin()];
    std::set<uint64_t> failing;
    for (const auto& file : rows.files) {
        if (!file->parquet()->facts().partition.contains(column.stored_name())) continue;
        const auto value = file->parquet()->statistics(rows.schema, *columns.begin()).min.DefaultCastAs(column.type);
        auto test = condition.Copy();
        ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
            test, [&](auto&, auto& place) { place = duckdb::make_uniq<duckdb::BoundConstantExpression>(value); });
        if (never_holds(context, *test)) failing.insert(file->id());
    }
    return failing;
}

}  // namespace upwell
