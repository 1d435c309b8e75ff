#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace upwell {

// The same in every process and release. It guards against accidents, not attackers.
uint64_t digest(std::string_view bytes, uint64_t seed = 0);
// In sixteen hexadecimal digits.
std::string digest_text(std::string_view bytes);

}  // namespace upwell
