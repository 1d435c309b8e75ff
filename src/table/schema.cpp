#include "table/schema.hpp"

#include <numeric>

namespace upwell {

duckdb::vector<std::string> column_names(const Schema& schema) {
    duckdb::vector<std::string> names;
    for (const auto& column : schema) names.push_back(column.name);
    return names;
}

duckdb::vector<duckdb::LogicalType> column_types(const Schema& schema) {
    duckdb::vector<duckdb::LogicalType> types;
    for (const auto& column : schema) types.push_back(column.type);
    return types;
}

std::vector<duckdb::idx_t> column_positions(const Schema& schema) {
    std::vector<duckdb::idx_t> positions(schema.size());
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
}

}  // namespace upwell
