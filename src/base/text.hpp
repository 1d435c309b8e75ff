// The only ways in which a user's text enters a query or a path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace upwell {

// An SQL identifier, in double quotes unless it needs none.
std::string quote_name(const std::string& name);
std::string quote_names(const std::vector<std::string>& names, std::string_view separator = ", ");
// An SQL string literal.
std::string quote_value(const std::string& value);

// A short file name that resembles the text and is safe in any file system or URL. Different texts may share one.
std::string path_safe(std::string_view text);
// Nothing unless all of the text is a whole number.
std::optional<int64_t> whole_number(std::string_view text);

// A random UUID.
std::string unique_id();

}  // namespace upwell
