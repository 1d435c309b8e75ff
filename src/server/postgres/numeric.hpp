// The binary form of numeric: digits in base 10,000, with the weight of the first, a sign and a scale.
#pragma once

#include <string>
#include <string_view>

#include "server/postgres/message.hpp"

namespace upwell::server::postgres {

// The text is decimal digits, with or without a minus and a point.
void append_binary_numeric(std::string& output, std::string_view text);

// As such text, or NaN, Infinity or -Infinity.
std::string read_binary_numeric(Fields& fields);

}  // namespace upwell::server::postgres
