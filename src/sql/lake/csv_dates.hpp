#pragma once

#include <duckdb/execution/physical_operator.hpp>

namespace upwell {

// DuckDB reads 06/01/2024 as the 6th of January without a word. A COPY that would store dates by such a guess is
// refused, with the option that settles it.
void refuse_guessed_dates(const duckdb::PhysicalOperator& copy_source);

}  // namespace upwell
