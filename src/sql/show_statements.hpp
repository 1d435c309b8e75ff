// The statements that describe a table. docs/sql.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result describe_detail(Statement& statement);
Result show_create(Statement& statement);
Result show_properties(Statement& statement);
Result show_partitions(Statement& statement);
Result show_dropped(Statement& statement);

}  // namespace upwell
