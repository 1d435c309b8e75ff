// What a writer learns about the values that pass through it.
#pragma once

#include <duckdb/common/types/vector.hpp>

namespace upwell {

struct ColumnBounds {
    // NULL if there is no value yet, or if the type has no useful order. NaN is the largest number.
    duckdb::Value min;
    duckdb::Value max;
    uint64_t nulls = 0;

    void include(duckdb::Vector& values, duckdb::idx_t count);
};

// Whether there is a -0.0 or an unusual NaN, at any depth: a number that equals one with other bits.
bool has_float_twins(duckdb::Vector& values, duckdb::idx_t count);

}  // namespace upwell
