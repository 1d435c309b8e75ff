// The statements that make, fill and drop tables, where DuckDB's parser lacks a part. docs/sql.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result create_table(Statement& statement);
Result create_external_table(Statement& statement);
Result insert(Statement& statement);
// Reads nothing but the catalog, so that a damaged table can be dropped.
Result drop_relation(Statement& statement);
// DuckDB would accept it and do nothing.
Result refuse_analyze(Statement& statement);

}  // namespace upwell
