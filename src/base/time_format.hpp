#pragma once

#include <string>
#include <string_view>

namespace upwell {

// From a pattern of Java's to one of strftime's. Refuses a letter that has no counterpart.
std::string time_format(std::string_view pattern);
// The same, for strptime().
std::string parse_format(std::string_view pattern);

}  // namespace upwell
