// Between DuckDB's descriptions of statements and ours.
#pragma once

#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>

#include "catalog/catalog.hpp"
#include "table/clauses.hpp"

namespace upwell {

[[noreturn]] void refuse_unsupported(const std::string& what, const std::string& advice = {});

IfExists if_exists(const duckdb::CreateInfo& info);
IfMissing if_missing(const duckdb::DropInfo& info);
Dependents dependents(const duckdb::DropInfo& info);

// Of a bound CREATE TABLE. Refuses whatever the table could not keep or enforce.
TableDefinition to_definition(const duckdb::CreateTableInfo& info, const TableClauses& clauses);
// Adds the columns, constraints and comments.
void describe_table(const TableDefinition& definition, duckdb::CreateTableInfo& info);

}  // namespace upwell
