// The statements that tidy a table, or bring back what it had. docs/tables.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result optimize_table(Statement& statement);
Result vacuum_tables(Statement& statement);
Result restore_table(Statement& statement);
Result undrop(Statement& statement);

}  // namespace upwell
