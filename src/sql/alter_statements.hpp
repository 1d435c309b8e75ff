// The statements that change a definition. docs/tables.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result alter_relation(Statement& statement);
Result comment_on(Statement& statement);

}  // namespace upwell
