#pragma once

#include <duckdb/common/types.hpp>
#include <map>
#include <string>
#include <vector>

namespace upwell {

struct Column {
    std::string name;
    duckdb::LogicalType type;
    bool nullable = true;
    // An SQL expression, or empty for NULL.
    std::string default_sql;

    bool operator==(const Column&) const = default;
};
using Schema = std::vector<Column>;

duckdb::vector<std::string> column_names(const Schema& schema);
duckdb::vector<duckdb::LogicalType> column_types(const Schema& schema);
// From 0 to the last column.
std::vector<duckdb::idx_t> column_positions(const Schema& schema);

// What CREATE TABLE says about a table.
struct TableDefinition {
    // Of Delta's types.
    Schema schema;
    // Positions in the schema.
    std::vector<duckdb::idx_t> primary_key;
    std::map<std::string, std::string> properties;

    bool operator==(const TableDefinition&) const = default;
};

}  // namespace upwell
