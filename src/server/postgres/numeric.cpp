#include "server/postgres/numeric.hpp"

#include <algorithm>
#include <vector>

#include "server/postgres/errors.hpp"

namespace upwell::server::postgres {
namespace {

constexpr int kGroupDigits = 4;
constexpr uint16_t kBase = 10'000;
// On either side of the point. Even a double holds no more.
constexpr int kMaxDigits = 400;

enum Sign : uint16_t {
    kPositive = 0,
    kNegative = 0x4000,
    kNotANumber = 0xC000,
    kInfinity = 0xD000,
    kMinusInfinity = 0xF000,
};

}  // namespace

void append_binary_numeric(std::string& output, std::string_view text) {
    const bool is_negative = text.starts_with('-');
    if (is_negative) text.remove_prefix(1);
    const int whole_digits = static_cast<int>(std::min(text.find('.'), text.size()));
    const int scale = std::max(0, static_cast<int>(text.size()) - whole_digits - 1);
    const int whole_groups = (whole_digits + kGroupDigits - 1) / kGroupDigits;

    int weight = whole_groups - 1;
    std::vector<uint16_t> groups;
    for (int start = whole_digits - whole_groups * kGroupDigits; start < whole_digits + scale; start += kGroupDigits) {
        int group = 0;
        for (int place = start; place < start + kGroupDigits; ++place) {
            const bool is_written = place >= 0 && place < whole_digits + scale;
            group = group * 10 + (is_written ? text[place < whole_digits ? place : place + 1] - '0' : 0);
        }
        if (group == 0 && groups.empty()) {
            --weight;
        } else {
            groups.push_back(group);
        }
    }
    while (!groups.empty() && groups.back() == 0) groups.pop_back();

    append_number<uint16_t>(output, groups.size());
    append_number<int16_t>(output, groups.empty() ? 0 : weight);
    append_number<uint16_t>(output, is_negative ? kNegative : kPositive);
    append_number<uint16_t>(output, scale);
    for (const auto group : groups) append_number(output, group);
}

std::string read_binary_numeric(Fields& fields) {
    std::vector<uint16_t> groups(fields.number<uint16_t>());
    const int weight = fields.number<int16_t>();
    const auto sign = fields.number<uint16_t>();
    const size_t scale = std::min<size_t>(fields.number<uint16_t>(), kMaxDigits);
    for (auto& group : groups) group = fields.number<uint16_t>();
    if (sign == kNotANumber) return "NaN";
    if (sign == kInfinity) return "Infinity";
    if (sign == kMinusInfinity) return "-Infinity";
    if ((sign != kPositive && sign != kNegative) || std::ranges::any_of(groups, [](auto g) { return g >= kBase; }))
        refuse(sqlstate::kBadBinary, "a numeric value has a bad sign or digit");
    if (weight * kGroupDigits > kMaxDigits) refuse(sqlstate::kBadBinary, "a numeric value is out of range");

    const auto digits_at = [&](int index) {
        return fmt::format("{:04}", index >= 0 && index < std::ssize(groups) ? groups[index] : 0);
    };
    std::string text = sign == kNegative ? "-0" : "0";
    for (int index = 0; index <= weight; ++index) text += digits_at(index);
    if (scale == 0) return text;
    std::string fraction;
    for (int index = weight + 1; fraction.size() < scale; ++index) fraction += digits_at(index);
    return text + "." + fraction.substr(0, scale);
}

}  // namespace upwell::server::postgres
