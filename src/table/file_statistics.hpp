// What metadata says of one column of one file, in any format.
#pragma once

#include <duckdb/storage/statistics/base_statistics.hpp>
#include <optional>

#include "table/bounds.hpp"

namespace upwell {

struct ColumnStatistics {
    // Has only the first eight bytes of a string.
    duckdb::BaseStatistics summary;
    // NULL if unknown.
    duckdb::Value min;
    duckdb::Value max;

    ColumnStatistics copy() const { return {summary.Copy(), min, max}; }
};

// The bounds are of the type, and are absent if nothing is known.
ColumnStatistics summarize(const duckdb::LogicalType& type, uint64_t rows, const std::optional<ColumnBounds>& bounds);

// Another writer's bounds, with room for the ways in which writers cut and round them.
ColumnBounds widened(ColumnBounds bounds);

}  // namespace upwell
