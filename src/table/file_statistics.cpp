#include "table/file_statistics.hpp"

namespace upwell {

using duckdb::LogicalTypeId;
using duckdb::Value;

ColumnStatistics summarize(const duckdb::LogicalType& type, uint64_t rows, const std::optional<ColumnBounds>& bounds) {
    ColumnStatistics result{duckdb::BaseStatistics::CreateUnknown(type), Value(), Value()};
    auto& [summary, min, max] = result;
    if (!bounds || type.IsNested()) return result;
    if (bounds->nulls == rows) {
        summary = duckdb::BaseStatistics::CreateEmpty(type);
        summary.SetHasNull();
        return result;
    }
    if (bounds->nulls == 0) summary.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
    min = bounds->min;
    max = bounds->max;
    if (min.IsNull() || max.IsNull()) return result;
    if (type.id() == LogicalTypeId::VARCHAR) {
        duckdb::StringStats::SetMin(summary, duckdb::StringValue::Get(min));
        duckdb::StringStats::SetMax(summary, duckdb::StringValue::Get(max));
    } else if (summary.GetStatsType() == duckdb::StatisticsType::NUMERIC_STATS) {
        duckdb::NumericStats::SetMin(summary, min);
        duckdb::NumericStats::SetMax(summary, max);
    }
    return result;
}

ColumnBounds widened(ColumnBounds bounds) {
    auto& [min, max, nulls] = bounds;
    const auto type = min.type();
    if (min.IsNull() || max.IsNull() || type.IsIntegral() || type.id() == LogicalTypeId::DATE) return bounds;
    if (type.id() == LogicalTypeId::VARCHAR) {
        // The maximum may be a prefix, so it is followed by the last character.
        max = Value(duckdb::StringValue::Get(max) + "\xF4\x8F\xBF\xBF\xF4\x8F\xBF\xBF");
        return bounds;
    }
    // Times are cut to milliseconds, and historic zone offsets to minutes.
    constexpr int64_t kMarginMicros = 61'000'000;
    constexpr int64_t kFarMicros = int64_t{1} << 62U;
    if (type.id() == LogicalTypeId::TIMESTAMP || type.id() == LogicalTypeId::TIMESTAMP_TZ) {
        const auto first = min.GetValueUnsafe<int64_t>();
        const auto last = max.GetValueUnsafe<int64_t>();
        if (first <= last && first > -kFarMicros && last < kFarMicros) {
            min = Value::BIGINT(first - kMarginMicros);
            max = Value::BIGINT(last + kMarginMicros);
            min.Reinterpret(type);
            max.Reinterpret(type);
            return bounds;
        }
    }
    // A float's bounds may leave out NaN, and a decimal's may have passed through a float.
    return {Value(), Value(), nulls};
}

}  // namespace upwell
