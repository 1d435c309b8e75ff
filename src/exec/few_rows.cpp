// Groups a small change with DuckDB's hash table, outside any query.
#include <duckdb/execution/aggregate_hashtable.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include "exec/operators.hpp"
#include "plan/functions.hpp"

namespace upwell {
namespace {

// From here on a query's second thread makes up for its start.
constexpr idx_t kMostRows = 32'768;

}  // namespace

bool aggregate_few_rows(Execution& execution, const Node& node, duckdb::ColumnDataCollection& input,
                        const Outlet& outlet) {
    const auto& op = *node.as<Aggregate>();
    if (op.groups.empty() || input.Count() > kMostRows) return false;
    const auto owned = copies(op.aggregates);
    duckdb::vector<duckdb::BoundAggregateExpression*> calls;
    Exprs arguments;
    for (const auto& each : owned) {
        auto& call = each->Cast<duckdb::BoundAggregateExpression>();
        if (call.IsDistinct() || call.filter || call.order_bys) return false;
        calls.push_back(&call);
        arguments = concat(arguments, shared(call.children));
    }

    auto& context = execution.place().context;
    const auto with_values = [&](const Expr& expr) { return execution.with_values(expr); };
    Evaluator groups_of(context, mapped(op.groups, with_values));
    Evaluator arguments_of(context, mapped(arguments, with_values));
    duckdb::GroupedAggregateHashTable table(context, duckdb::BufferAllocator::Get(context), types_of(op.groups),
                                            types_of(arguments), calls,
                                            duckdb::GroupedAggregateHashTable::GetCapacityForCount(input.Count()));
    for (auto& chunk : input.Chunks())
        table.AddChunk(groups_of(chunk), arguments_of(chunk), duckdb::AggregateType::NON_DISTINCT);

    duckdb::DataChunk keys;
    duckdb::DataChunk results;
    duckdb::DataChunk output;
    keys.Initialize(context, types_of(op.groups));
    if (!calls.empty()) results.Initialize(context, types_of(op.aggregates));
    output.InitializeEmpty(node.types());
    duckdb::AggregateHTScanState scan;
    table.InitializeScan(scan);
    const auto consumer = outlet();
    while (table.Scan(scan, keys, results)) {
        for (idx_t i = 0; i < output.ColumnCount(); i++) {
            output.data[i].Reference(i < keys.ColumnCount() ? keys.data[i] : results.data[i - keys.ColumnCount()]);
        }
        output.SetCardinality(keys);
        if (output.size() > 0) consumer->push(output);
    }
    consumer->finish();
    return true;
}

}  // namespace upwell
