// Some partitions of a view, as a refresh names them.
#pragma once

#include <set>

#include "table/partitions.hpp"
#include "table/schema.hpp"

namespace upwell {

// By their values in one column, which have its type.
struct PartitionSet {
    std::set<std::optional<std::string>> values;
    // From the first up to but not including the second.
    std::optional<std::pair<duckdb::Value, duckdb::Value>> range;

    static std::optional<std::string> text_of(const duckdb::Value& value);
    bool contains(const duckdb::Value& value) const;
    // These are SQL. The first is the column as partitions tell its values apart.
    static std::string operand(const Column& column);
    std::string condition(const Column& column) const;
};

// The rows of a view's query that pass a condition on the view's columns.
std::string restricted_query(const std::string& query, const Schema& columns, const std::string& condition);

}  // namespace upwell
