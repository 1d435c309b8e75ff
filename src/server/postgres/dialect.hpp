// Respells what PostgreSQL's clients write and the engine would refuse or read otherwise.
#pragma once

#include <string>

namespace upwell::server::postgres {

// Casts of bytea and array literals. The result means the same outside a server, so a view may keep it.
std::string respell_literals(const std::string& statement);

// Those, qualified functions and types, and the functions that tell about the connection. In a query that names the
// catalog, patterns and subscripts also get PostgreSQL's meaning.
std::string respell_query(const std::string& statement);

}  // namespace upwell::server::postgres
