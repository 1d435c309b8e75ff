#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace upwell {

using Json = nlohmann::json;

// Throws the JSON library's errors, also for text that is nested too deeply to work on.
Json parse_json(std::string_view text);

}  // namespace upwell
