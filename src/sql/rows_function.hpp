// Table functions that tell about the lake.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/main/database.hpp>
#include <functional>

#include "catalog/object.hpp"
#include "table/schema.hpp"

namespace upwell {

struct BoundRows {
    Schema columns;
    // Appends some of the rows, or none, and returns whether there may be more. Each run of the query gets a copy.
    std::function<bool(duckdb::ClientContext&, duckdb::ColumnDataCollection&)> next;
};

using BindRows = BoundRows (*)(duckdb::ClientContext&, const std::vector<duckdb::Value>& arguments);

// Its arguments have any types.
void register_rows_function(duckdb::DatabaseInstance& database, const std::string& name, size_t fewest_arguments,
                            size_t most_arguments, BindRows bind);

// The table or materialized view that an argument names, as a query would name it.
CatalogObjectPtr named_table(duckdb::ClientContext& context, const duckdb::Value& argument);
// That one if there is an argument, and otherwise all.
std::vector<CatalogObjectPtr> named_tables(duckdb::ClientContext& context, const std::vector<duckdb::Value>& arguments);

}  // namespace upwell
