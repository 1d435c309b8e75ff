#include "base/json.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"

namespace upwell {

// The library parses any depth, but copies, compares and prints by recursion.
Json parse_json(std::string_view text) {
    const auto brackets = std::ranges::count_if(text, [](char letter) { return letter == '[' || letter == '{'; });
    if (static_cast<size_t>(brackets) <= kMaxJsonNesting) return Json::parse(text);
    size_t depth = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '\\') ++at;
        if (letter == '"') is_quoted = !is_quoted;
        if (is_quoted) continue;
        if ((letter == ']' || letter == '}') && depth > 0) --depth;
        if ((letter == '[' || letter == '{') && ++depth > kMaxJsonNesting) {
            throw Json::other_error::create(
                501, fmt::format("it is nested deeper than the limit of {} levels", kMaxJsonNesting), nullptr);
        }
    }
    return Json::parse(text);
}

}  // namespace upwell
