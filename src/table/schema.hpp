#pragma once

#include <duckdb/common/types.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace upwell {

// How another engine's files name a column, or a field inside one.
struct StoredField {
    // If it is set, a file that has ids is searched by it alone.
    std::optional<int32_t> id;
    // For any other file. If they are unset, such a file cannot be read.
    std::optional<std::vector<std::string>> names;
    // As text, for a file that is older than the field.
    std::optional<std::string> initial_value;
    // A struct's fields, a list's element, or a map's key and value.
    std::vector<StoredField> inside;

    bool operator==(const StoredField&) const = default;
};

struct Column {
    std::string name;
    duckdb::LogicalType type;
    bool nullable = true;
    // An SQL expression, or empty for NULL.
    std::string default_sql;
    std::string comment;
    // Set once the table maps its columns, which lets them be renamed and dropped. The fields inside the column have
    // the ids that follow its own.
    std::string physical_name;
    int32_t id = 0;
    // Unset if files have it under its stored name, and the fields inside it under their own.
    std::optional<StoredField> stored;

    // What files, statistics and partition values call it.
    const std::string& stored_name() const { return physical_name.empty() ? name : physical_name; }
    // With the type, it tells the column's values from those of any other that the table has had.
    std::string identity() const;
    bool operator==(const Column&) const = default;
};
using Schema = std::vector<Column>;
using Positions = std::vector<duckdb::idx_t>;

duckdb::vector<std::string> column_names(const Schema& schema);
duckdb::vector<duckdb::LogicalType> column_types(const Schema& schema);
duckdb::vector<std::string> stored_names(const Schema& schema);
// From 0 to count - 1.
Positions every_position(size_t count);
// Names compare without case.
std::optional<duckdb::idx_t> find_column(const Schema& schema, const std::string& name);
// Refuses a name that is not there, or that is repeated. `user` is what names them, for the error.
Positions existing_columns(const Schema& schema, const std::vector<std::string>& names, std::string_view user);
std::vector<std::string> names_at(const Schema& schema, const Positions& positions);

// Whether rows of the first can be read whole as rows of the second.
bool keeps_columns(const Schema& before, const Schema& after);

// What CREATE TABLE says about a table.
struct TableDefinition {
    // Of Delta's types.
    Schema schema;
    Positions primary_key;
    Positions partition_columns;
    // Rows that are close in these are kept in one file.
    Positions cluster_columns;
    // Of a view with no primary key: what tells its rows apart, if that follows from its query.
    std::optional<Positions> inferred_key;
    std::map<std::string, std::string> properties;
    std::string comment;

    // A change that removes a row and adds one with the same key is an update.
    std::optional<Positions> row_key() const { return primary_key.empty() ? inferred_key : primary_key; }
    // With only these columns. A key that has another goes, and so does that part of the layout.
    TableDefinition with_columns(const Positions& kept) const;

    bool operator==(const TableDefinition&) const = default;
};

}  // namespace upwell
