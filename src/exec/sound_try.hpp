// DuckDB 1.5.1's TRY gives other rows' values when it runs on some of a chunk's rows, as under CASE, AND or OR. Inside
// a function it always sees whole chunks.
#pragma once

#include "plan/expr.hpp"

namespace duckdb {
class DatabaseInstance;
}

namespace upwell {

// The same expression, with each TRY inside such a function.
Expr with_sound_try(const Expr& expr);

// DuckDB looks a function up by name when it copies a plan.
void register_sound_try(duckdb::DatabaseInstance& database);

}  // namespace upwell
