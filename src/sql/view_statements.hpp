// The statements about materialized views. docs/views.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result create_view(Statement& statement);
Result refresh_view(Statement& statement);
Result check_view(Statement& statement);
Result explain_create_view(Statement& statement);
Result explain_refresh(Statement& statement);

// The rest of an ALTER, if it is about how the view is refreshed. Otherwise null, and nothing has been read.
Result alter_view(Statement& statement, const CatalogObjectPtr& view);
// Reads MATERIALIZED VIEW or DYNAMIC TABLE, and the name of one.
CatalogObjectPtr read_view(Statement& statement);
// Whether the statement is a REFRESH, in any spelling.
bool is_refresh(TokenCursor cursor);

}  // namespace upwell
