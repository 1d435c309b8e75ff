#pragma once

#include "sql/statement.hpp"

namespace upwell {

// CSV and JSON come into a table through read_files(), which loses no record, if it has all the options that are
// given. DuckDB runs any other COPY.
Result copy(Statement& statement);

}  // namespace upwell
