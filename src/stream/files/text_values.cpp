#include "stream/files/text_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "base/text.hpp"
#include "stream/files/time_text.hpp"

namespace upwell::files {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::string_t;
using duckdb::StringUtil;

constexpr std::string_view kBlanks = " \t";

bool is_time(const LogicalType& type) {
    return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP ||
           type.id() == LogicalTypeId::TIMESTAMP_TZ;
}

// Nothing if it has a point, which then groups thousands or is a slip.
std::optional<std::string> with_decimal_point(std::string_view number) {
    if (number.find('.') != std::string_view::npos) return std::nullopt;
    return StringUtil::Replace(std::string(number), ",", ".");
}

// How many places after the point it takes to hold the number.
int64_t decimal_places(std::string_view number) {
    const auto digits = number.substr(0, number.find_first_of("eE"));
    const size_t last = digits.find_last_of("123456789");
    if (last == std::string_view::npos) return 0;
    auto exponent = number.substr(std::min(digits.size() + 1, number.size()));
    if (exponent.starts_with('+')) exponent.remove_prefix(1);
    const size_t point = std::min(digits.find('.'), digits.size());
    return static_cast<int64_t>(last - point) + (last < point ? 1 : 0) -
           std::clamp<int64_t>(whole_number(exponent).value_or(0), INT32_MIN, INT32_MAX);
}

// As DuckDB's cast reads it, or nothing. `respelt` may come to hold the result.
std::optional<std::string_view> for_cast(duckdb::ClientContext& context, std::string_view text, const LogicalType& type,
                                         const Spelling& spelling, std::string& respelt) {
    if (is_time(type)) {
        const auto time = read_time(text, type.id(), spelling);
        if (!time || (type.id() == LogicalTypeId::DATE && !time->is_midnight)) return std::nullopt;
        if (!time->names_zone) return respelt = time->iso;
        // In a vector, DuckDB's cast would apply the zone to the values that follow too.
        duckdb::Value instant(time->iso);
        if (!instant.TryCastAs(context, LogicalType::TIMESTAMP_TZ) || instant.IsNull()) return std::nullopt;
        return respelt = instant.ToString();
    }
    if (!type.IsNumeric()) return text;
    if (spelling.has_decimal_comma) {
        const auto number = with_decimal_point(text);
        if (!number) return std::nullopt;
        text = respelt = *number;
    }
    const int scale = type.id() == LogicalTypeId::DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
    return type.IsFloating() || decimal_places(text) <= scale ? std::optional(text) : std::nullopt;
}

std::string complaint_about(std::string_view text, const LogicalType& type) {
    const auto* advice = "";
    if (is_time(type)) {
        advice = type.id() == LogicalTypeId::DATE ? "; dateFormat can give a pattern such as 'dd/MM/yyyy'"
                                                  : "; timestampFormat can give a pattern such as 'dd/MM/yyyy HH:mm'";
    } else if (type.IsNumeric() && text.find(',') != std::string_view::npos) {
        advice = "; if that is a decimal comma, give decimalSeparator := ','";
    }
    return fmt::format("does not fit the type {}{}", type.ToString(), advice);
}

std::optional<LogicalTypeId> type_of_number(std::string_view number) {
    const auto digits = number.substr(number.starts_with('-') ? 1 : 0);
    if (digits.empty() || !(StringUtil::CharacterIsDigit(digits[0]) || digits[0] == '.')) return std::nullopt;
    // A code such as 007 would lose its zeros.
    const bool has_leading_zero = digits.size() > 1 && digits[0] == '0' && StringUtil::CharacterIsDigit(digits[1]);
    if (std::ranges::all_of(digits, StringUtil::CharacterIsDigit)) {
        const auto whole = whole_number(number);
        if (!whole || has_leading_zero) return LogicalTypeId::VARCHAR;
        return std::in_range<int32_t>(*whole) ? LogicalTypeId::INTEGER : LogicalTypeId::BIGINT;
    }
    double value = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
    if (error != std::errc() || end != number.end() || has_leading_zero) return std::nullopt;
    return LogicalTypeId::DOUBLE;
}

}  // namespace

std::string_view trim_start(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

std::string_view trim_end(std::string_view text) { return text.substr(0, text.find_last_not_of(kBlanks) + 1); }

LogicalTypeId type_of_text(std::string_view text, const Spelling& spelling) {
    text = trim(text);
    if (text.empty()) return LogicalTypeId::SQLNULL;
    const auto number =
        spelling.has_decimal_comma ? type_of_number(with_decimal_point(text).value_or("")) : type_of_number(text);
    if (number) return *number;
    for (const std::string_view word : {"true", "false"}) {
        if (StringUtil::CIEquals(text.data(), text.size(), word.data(), word.size())) return LogicalTypeId::BOOLEAN;
    }
    const auto time = read_time(text, LogicalTypeId::TIMESTAMP_TZ, spelling);
    if (!time || text.ends_with("infinity")) return LogicalTypeId::VARCHAR;
    return time->is_midnight && text.find(':') == std::string_view::npos ? LogicalTypeId::DATE
                                                                         : LogicalTypeId::TIMESTAMP_TZ;
}

TextValues::TextValues(idx_t capacity) : texts_(LogicalType::VARCHAR, std::max<idx_t>(capacity, 1)) {
    FlatVector::Validity(texts_).SetAllInvalid(capacity);
}

void TextValues::set(idx_t index, std::string_view text) {
    FlatVector::GetData<string_t>(texts_)[index] =
        duckdb::StringVector::AddStringOrBlob(texts_, text.data(), text.size());
    FlatVector::Validity(texts_).SetValid(index);
}

void TextValues::convert(duckdb::ClientContext& context, const Spelling& spelling, idx_t count, duckdb::Vector& result,
                         const OnMisfit& on_misfit) {
    const auto type = result.GetType();
    if (type.id() == LogicalTypeId::VARCHAR) return result.Reinterpret(texts_);
    const auto written = [&](idx_t index) {
        const auto& text = FlatVector::GetData<string_t>(texts_)[index];
        return FlatVector::IsNull(texts_, index) ? std::string_view()
                                                 : std::string_view(text.GetData(), text.GetSize());
    };
    TextValues plain(count);
    std::string respelt;
    for (idx_t index = 0; index < count; ++index) {
        const auto text = trim(written(index));
        if (text.empty()) continue;
        if (const auto ready = for_cast(context, text, type, spelling, respelt)) plain.set(index, *ready);
    }
    std::string ignored_error;
    duckdb::VectorOperations::TryCast(context, plain.texts_, result, count, &ignored_error, /*strict=*/false,
                                      /*nullify_parent=*/true);
    result.Flatten(count);
    for (idx_t index = 0; index < count; ++index) {
        if (FlatVector::IsNull(result, index) && !trim(written(index)).empty())
            on_misfit(index, written(index), complaint_about(written(index), type));
    }
}

Converted convert_text(duckdb::ClientContext& context, const Spelling& spelling, std::string_view text,
                       const LogicalType& type) {
    TextValues written(1);
    written.set(0, text);
    duckdb::Vector result(type, 1);
    std::string complaint;
    written.convert(context, spelling, 1, result, [&](idx_t, auto, auto made) { complaint = made; });
    return {result.GetValue(0), complaint};
}

}  // namespace upwell::files
