// Results that are built a value at a time.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <ranges>

namespace upwell {

using ValueRow = std::vector<duckdb::Value>;

// Each value is cast to its column's type.
void append_rows(duckdb::ColumnDataCollection& collection, const std::vector<ValueRow>& rows);

inline duckdb::Value count_value(uint64_t number) { return duckdb::Value::BIGINT(static_cast<int64_t>(number)); }

inline duckdb::Value text_or_null(const std::string& text) {
    return text.empty() ? duckdb::Value(duckdb::LogicalType::VARCHAR) : duckdb::Value(text);
}

template <class Texts>
duckdb::Value list_value(const Texts& texts) {
    return duckdb::Value::LIST(duckdb::LogicalType::VARCHAR, {texts.begin(), texts.end()});
}

// From text to values of that type.
template <class Map>
duckdb::Value map_value(const Map& map, const duckdb::LogicalType& type) {
    const auto keys = std::views::keys(map);
    const auto values = std::views::values(map);
    return duckdb::Value::MAP(duckdb::LogicalType::VARCHAR, type, {keys.begin(), keys.end()},
                              {values.begin(), values.end()});
}

}  // namespace upwell
