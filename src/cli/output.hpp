#pragma once

#include <duckdb/main/materialized_query_result.hpp>
#include <map>
#include <ostream>

namespace upwell::cli {

enum class Format : uint8_t { Table, Csv, Json };

// Whether a table shows everything, or leaves out middle rows and columns to fit a terminal.
enum class TableFit : uint8_t { Whole, Screen };

const std::map<std::string, Format>& format_names();

// CSV and JSON print only results that are rows. The context gives the time zone.
void print_result(std::ostream& out, duckdb::ClientContext& context, duckdb::MaterializedQueryResult& result,
                  Format format, TableFit fit);

}  // namespace upwell::cli
