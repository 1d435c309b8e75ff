#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace upwell {

enum class Compression : uint8_t { Deflate, Gzip, Snappy, Zstandard };

// Refuses a result of more than kMaxLogEntryBytes. The path is for errors.
std::string decompress(Compression compression, std::string_view bytes, const std::string& path);

}  // namespace upwell
