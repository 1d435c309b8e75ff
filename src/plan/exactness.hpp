#pragma once

#include <duckdb/common/types.hpp>

namespace upwell {

// Whether values that SQL calls equal are the same. 0.0 and -0.0 are not, nor are 1 month and 30 days.
inline bool compares_exactly(const duckdb::LogicalType& type) {
    return !type.IsFloating() && !type.IsNested() && type.id() != duckdb::LogicalTypeId::INTERVAL;
}

}  // namespace upwell
