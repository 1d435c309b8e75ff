// What the sweep does and sees through SQL. Every failure is an exception.
#pragma once

#include <string>

#include "sql/session.hpp"

namespace upwell::faults {

// Returns how many views a REFRESH among the statements recomputed.
size_t run_script(Session& session, const std::string& script);

// A text of every schema, table and view with its columns and a digest of its rows, and the rows of the query, if any.
std::string logical_state(Session& session, const std::string& extra_query);

// Every materialized view refreshes without a recompute, and then equals its query.
void check_views(Session& session);

}  // namespace upwell::faults
