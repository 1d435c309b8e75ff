// The statements about vclusters. docs/schedules.md has their syntax.
#pragma once

#include "sql/statement.hpp"

namespace upwell {

Result create_vcluster(Statement& statement);
Result alter_vcluster(Statement& statement);
Result drop_vcluster(Statement& statement);
Result use_vcluster(Statement& statement);
Result show_vclusters(Statement& statement);

}  // namespace upwell
