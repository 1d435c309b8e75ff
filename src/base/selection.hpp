#pragma once

#include <algorithm>
#include <duckdb/common/types/selection_vector.hpp>
#include <span>

namespace upwell {

// DuckDB lists the rows that pass a test in any order, as it does when it compares nested values. Moving rows up in
// place needs them in their own.
inline void put_in_order(duckdb::SelectionVector& rows, duckdb::idx_t count) {
    const std::span positions(rows.data(), count);
    if (!std::ranges::is_sorted(positions)) std::ranges::sort(positions);
}

}  // namespace upwell
