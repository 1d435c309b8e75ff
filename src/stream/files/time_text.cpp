#include "stream/files/time_text.hpp"

#include <duckdb/common/types/timestamp.hpp>

#include "base/error.hpp"

namespace upwell::files {
namespace {

using duckdb::StrpTimeFormat;
using duckdb::Timestamp;

bool is_midnight(duckdb::timestamp_t time) {
    return !Timestamp::IsFinite(time) || Timestamp::GetTime(time).micros == 0;
}

TimeText in_utc(duckdb::timestamp_t time) { return {Timestamp::ToString(time) + "+00", is_midnight(time)}; }

std::optional<TimeText> read_by(const StrpTimeFormat& format, std::string_view text) {
    constexpr int kFirstFullYear = 1000;
    StrpTimeFormat::ParseResult parts{};
    duckdb::timestamp_t time{};
    // %Y takes the 24 of 1 Jun 24 for a year of the first century.
    if (!format.Parse(text.data(), text.size(), parts, /*strict=*/true) || parts.data[0] < kFirstFullYear ||
        !parts.TryToTimestamp(time))
        return std::nullopt;
    if (format.HasFormatSpecifier(duckdb::StrTimeSpecifier::UTC_OFFSET)) return in_utc(time);
    return TimeText{Timestamp::ToString(time) + (parts.tz.empty() ? "" : " " + parts.tz), is_midnight(time),
                    !parts.tz.empty()};
}

// DuckDB also takes a year of two digits, and so 06/01/24 for a day of the year 6.
std::optional<TimeText> read_iso(std::string_view text) {
    constexpr size_t kYearDigits = 4;
    if (text.find_first_not_of("0123456789") != kYearDigits && !text.ends_with("infinity")) return std::nullopt;
    duckdb::timestamp_t time{};
    bool has_offset = false;
    duckdb::string_t zone(nullptr, 0);
    if (Timestamp::TryConvertTimestampTZ(text.data(), text.size(), time, /*use_offset=*/true, has_offset, zone) !=
        duckdb::TimestampCastResult::SUCCESS)
        return std::nullopt;
    // It takes the PM of 1:00:00 PM for a zone.
    const auto name = duckdb::StringUtil::Upper(zone.GetString());
    if (name == "AM" || name == "PM") return std::nullopt;
    return has_offset ? in_utc(time) : TimeText{std::string(text), is_midnight(time), !name.empty()};
}

std::vector<StrpTimeFormat> unambiguous_formats() {
    std::vector<StrpTimeFormat> formats;
    for (const auto* time : {"", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p"}) {
        for (const std::string date : {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y",
                                       "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"}) {
            ensure(duckdb::StrTimeFormat::ParseFormatSpecifier(date + time, formats.emplace_back()).empty(),
                   "our own time formats are valid");
        }
    }
    return formats;
}

}  // namespace

std::optional<TimeText> read_time(std::string_view text, duckdb::LogicalTypeId type, const Spelling& spelling) {
    std::array given{&spelling.timestamp, &spelling.date};
    if (type == duckdb::LogicalTypeId::DATE) std::ranges::reverse(given);
    for (const auto* format : given) {
        if (auto time = *format ? read_by(**format, text) : std::nullopt) return time;
    }
    if (auto time = read_iso(text)) return time;
    // A pattern may put the month first, so beside one no other spelling is safe.
    if (spelling.date || spelling.timestamp) return std::nullopt;
    static const auto formats = unambiguous_formats();
    for (const auto& format : formats) {
        if (auto time = read_by(format, text)) return time;
    }
    return std::nullopt;
}

}  // namespace upwell::files
