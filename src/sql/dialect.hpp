#pragma once

#include <string>

namespace upwell {

// Quotes `default` wherever it names the schema. DuckDB's parser takes the bare word for a keyword.
std::string quote_default_schema(const std::string& statement);

// Overwrites the bytes from `start` up to `end` with a word that is no longer, and spaces.
void replace_in_place(std::string& statement, size_t start, size_t end, std::string_view word);

}  // namespace upwell
