// The statements about materialized views. docs/views.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result create_view(Statement& statement);
Result refresh_view(Statement& statement);
Result check_view(Statement& statement);
Result explain_create_view(Statement& statement);
Result explain_refresh(Statement& statement);

}  // namespace upwell
