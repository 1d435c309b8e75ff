// The statements about tables that DuckDB's parser lacks. docs/sql.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result create_table(Statement& statement);
Result insert_overwrite(Statement& statement);
Result copy(Statement& statement);
// Reads nothing but the catalog, so that a damaged table can be dropped.
Result drop_relation(Statement& statement);
Result describe_detail(Statement& statement);
// DuckDB would accept these and do nothing.
Result refuse_maintenance(Statement& statement);

}  // namespace upwell
