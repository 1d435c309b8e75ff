#include "table/clauses.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "table/properties.hpp"

namespace upwell {
namespace {

constexpr auto kError = duckdb::ExceptionType::BINDER;
// A Z-order gives each column some of its 64 bits.
constexpr size_t kMaxClusterColumns = 8;

}  // namespace

void TableClauses::apply_to(TableDefinition& definition) const {
    auto& schema = definition.schema;
    if (!partition_by.empty()) {
        definition.partition_columns = existing_columns(schema, partition_by, "the table's PARTITIONED BY");
    }
    for (const auto& [key, value] : properties) set_property(definition, key, value);
    if (cluster_by) definition.cluster_columns = existing_columns(schema, *cluster_by, "the table's CLUSTER BY");
    if (comment) definition.comment = *comment;
    for (const auto& [name, text] : column_comments) {
        schema[existing_columns(schema, {name}, "the table's COMMENT").front()].comment = text;
    }
    if (definition.primary_key.empty() || !TableOptions(definition).transactional) return;
    // As in MaxCompute, a row replaces only one of its own partition.
    for (const auto column : existing_columns(schema, partition_by, "")) {
        if (std::ranges::count(definition.primary_key, column) == 0) definition.primary_key.push_back(column);
        schema[column].nullable = false;
    }
}

void check_definition(const TableDefinition& definition) {
    const auto& schema = definition.schema;
    if (schema.size() > kMaxColumns) {
        fail(kError, "the table would have {} columns, and the limit is {}", schema.size(), kMaxColumns);
    }
    if (definition.partition_columns.size() == schema.size()) {
        fail(kError, "a table needs a column{}", schema.empty() ? "" : " that it is not partitioned by");
    }
    for (const auto position : definition.partition_columns) {
        const auto& column = schema[position];
        if (column.type.IsNested() || column.type.IsFloating() || column.type == duckdb::LogicalType::BLOB) {
            fail(kError,
                 "cannot partition by {}, which is a {}; use text, a whole number, a decimal, a boolean, a date or a "
                 "timestamp",
                 quote_name(column.name), column.type.ToString());
        }
    }
    if (definition.cluster_columns.size() > kMaxClusterColumns) {
        fail(kError, "cannot cluster by {} columns; the limit is {}", definition.cluster_columns.size(),
             kMaxClusterColumns);
    }
    for (const auto position : definition.cluster_columns) {
        const auto& column = schema[position];
        if (std::ranges::count(definition.partition_columns, position) > 0) {
            fail(kError, "cannot cluster by {}, because the table is partitioned by it", quote_name(column.name));
        }
        if (column.type.IsNested() || column.type == duckdb::LogicalType::BLOB) {
            fail(kError, "cannot cluster by {}, because files have no statistics for a {}", quote_name(column.name),
                 column.type.ToString());
        }
    }
    check_properties(definition);
}

}  // namespace upwell
