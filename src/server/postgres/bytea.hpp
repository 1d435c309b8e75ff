// The text of bytea. The engine has an escape for each byte, so it would take \x0102 for three bytes.
#pragma once

#include <duckdb/main/database.hpp>
#include <string>
#include <string_view>

namespace upwell::server::postgres {

// Whether it is \x and then pairs of hexadecimal digits.
bool is_hex_bytea(std::string_view text);
// Of that form, or of the one with octal escapes.
std::string parse_bytea(std::string_view text);
void append_hex_bytea(std::string& output, std::string_view bytes);

// Makes the cast from text to BLOB read the hexadecimal form too, in the connections of PostgreSQL's clients.
void add_bytea_cast(duckdb::DatabaseInstance& database);

}  // namespace upwell::server::postgres
