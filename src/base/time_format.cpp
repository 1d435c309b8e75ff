#include "base/time_format.hpp"

#include <duckdb/common/string_util.hpp>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {

std::string time_format(std::string_view pattern) {
    static const std::map<std::string_view, std::string_view> codes{
        {"yyyy", "%Y"}, {"y", "%Y"},  {"yy", "%y"},  {"MMMM", "%B"}, {"MMM", "%b"},   {"MM", "%m"},  {"M", "%-m"},
        {"dd", "%d"},   {"d", "%-d"}, {"DDD", "%j"}, {"D", "%-j"},   {"EEEE", "%A"},  {"EEE", "%a"}, {"EE", "%a"},
        {"E", "%a"},    {"HH", "%H"}, {"H", "%-H"},  {"hh", "%I"},   {"h", "%-I"},    {"a", "%p"},   {"mm", "%M"},
        {"m", "%-M"},   {"ss", "%S"}, {"s", "%-S"},  {"SSS", "%g"},  {"SSSSSS", "%f"}};
    std::string format;
    bool is_quoted = false;
    for (auto rest = pattern; !rest.empty();) {
        const char letter = rest.front();
        auto part = rest.substr(0, rest.starts_with("''") ? 2 : 1);
        if (part == "'") {
            is_quoted = !is_quoted;
        } else if (is_quoted || !(duckdb::StringUtil::CharacterIsAlpha(letter) || letter == '[')) {
            format += letter == '%' ? "%%" : std::string(1, letter);
        } else {
            part = rest.substr(0, rest.find_first_not_of(letter));
            if (!codes.contains(part)) {
                fail(duckdb::ExceptionType::INVALID_INPUT,
                     "the pattern {} has {}, which is not supported; use strftime() or strptime()",
                     quote_value(std::string(pattern)), part);
            }
            format += codes.at(part);
        }
        rest.remove_prefix(part.size());
    }
    return format;
}

std::string parse_format(std::string_view pattern) {
    auto format = time_format(pattern);
    // Spark and strptime() put it in different centuries.
    if (duckdb::StringUtil::Contains(duckdb::StringUtil::Replace(format, "%%", ""), "%y"))
        fail(duckdb::ExceptionType::INVALID_INPUT, "a year of two digits is ambiguous; use strptime() with %y");
    return format;
}

}  // namespace upwell
