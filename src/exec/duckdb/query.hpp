// Runs one of DuckDB's logical plans as a query whose threads push its rows to an outlet.
#pragma once

#include <duckdb/planner/logical_operator.hpp>

#include "exec/consumer.hpp"

namespace upwell {

using LogicalPlan = duckdb::unique_ptr<duckdb::LogicalOperator>;
using Bindings = duckdb::vector<duckdb::ColumnBinding>;

enum class Optimize : uint8_t { No, Yes };

// `values` are over the plan's bindings.
void run_query(duckdb::ClientContext& context, LogicalPlan plan,
               duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> values, Optimize optimize, const Outlet& outlet);

// Gives the plan's first columns, cast to these types. Returns how many rows of the lake's tables it could read.
uint64_t run_whole_query(duckdb::ClientContext& context, LogicalPlan plan,
                         const duckdb::vector<duckdb::LogicalType>& types, const Outlet& outlet);

}  // namespace upwell
