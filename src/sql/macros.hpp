// Built-in functions that are written in SQL.
#pragma once

#include <duckdb/main/database.hpp>
#include <span>

namespace upwell {

struct Macro {
    std::string_view name;
    // With a comma and a space between them.
    const char* parameters;
    const char* body;
};

// In a schema of DuckDB's own catalog, so that a user's macro of the same name comes first. Overloads are neighbours.
void register_macros(duckdb::DatabaseInstance& database, const std::string& schema, std::span<const Macro> macros);

}  // namespace upwell
