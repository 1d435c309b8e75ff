#include "base/sort_keys.hpp"

namespace upwell {

SortKeys::SortKeys(duckdb::DataChunk& rows, std::span<const duckdb::idx_t> columns) {
    duckdb::DataChunk chosen;
    for (const auto column : columns) chosen.data.emplace_back(rows.data[column]);
    chosen.SetCardinality(rows);
    encode(chosen);
}

SortKeys::SortKeys(duckdb::DataChunk& rows) { encode(rows); }

void SortKeys::encode(duckdb::DataChunk& columns) {
    const duckdb::OrderModifiers ascending(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST);
    if (columns.ColumnCount() == 0) {
        keys_.Reference(duckdb::Value::BLOB(""));
    } else {
        duckdb::CreateSortKeyHelpers::CreateSortKey(
            columns, duckdb::vector<duckdb::OrderModifiers>(columns.ColumnCount(), ascending), keys_);
    }
    keys_.Flatten(columns.size());
}

}  // namespace upwell
