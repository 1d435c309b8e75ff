#include "base/digest.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace upwell {

uint64_t digest(std::string_view bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string digest_text(std::string_view bytes) { return fmt::format("{:016x}", digest(bytes)); }

}  // namespace upwell
