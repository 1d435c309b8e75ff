#pragma once

#include <string>

namespace upwell {

// Respells what may stand anywhere in a query and what DuckDB's parser lacks: `default` as the name of the schema,
// backticks, some of Spark's calls, VERSION AS OF, TIMESTAMP AS OF and DESCRIBE HISTORY.
// Refuses a statement that is nested past the limit.
std::string to_duckdb_dialect(const std::string& statement);

// With `$1`, `$2` and so on for each `?`, so that the statement can be taken apart.
std::string number_parameters(const std::string& statement);

// Overwrites the bytes from `start` up to `end` with a word that is no longer, and spaces.
void replace_in_place(std::string& statement, size_t start, size_t end, std::string_view word);

}  // namespace upwell
