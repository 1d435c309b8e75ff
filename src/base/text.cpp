#include "base/text.hpp"

#include <fmt/ranges.h>
#include <sys/random.h>

#include <charconv>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/parser/keyword_helper.hpp>
#include <ranges>

#include "base/error.hpp"

namespace upwell {

std::string quote_name(const std::string& name) { return duckdb::KeywordHelper::WriteOptionallyQuoted(name); }

std::string quote_names(const std::vector<std::string>& names, std::string_view separator) {
    return fmt::to_string(fmt::join(names | std::views::transform(quote_name), separator));
}

std::string quote_value(const std::string& value) { return duckdb::KeywordHelper::WriteQuoted(value); }

std::string path_safe(std::string_view text) {
    constexpr size_t kMaxLength = 48;
    std::string safe;
    for (const char letter : text.substr(0, kMaxLength)) {
        safe +=
            duckdb::StringUtil::CharacterIsAlphaNumeric(letter) ? duckdb::StringUtil::CharacterToLower(letter) : '_';
    }
    // Other engines take a leading underscore to mean a hidden file.
    return safe.empty() || safe.front() == '_' ? "t" + safe : safe;
}

std::optional<int64_t> whole_number(std::string_view text) {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string unique_id() {
    // A seeded generator would repeat itself after a fork.
    std::array<uint8_t, 16> bytes{};
    ensure(getentropy(bytes.data(), bytes.size()) == 0, "the system gives random bytes");
    bytes[6] = (bytes[6] & 0x0FU) | 0x40U;
    bytes[8] = (bytes[8] & 0x3FU) | 0x80U;
    return duckdb::BaseUUID::ToString(duckdb::BaseUUID::FromBlob(bytes.data()));
}

}  // namespace upwell
