#include "table/delta/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/time.hpp>
#include <duckdb/common/types/timestamp.hpp>

#include "base/json.hpp"
#include "table/delta/value_text.hpp"

namespace upwell::delta {
namespace {

using duckdb::LogicalTypeId;
using duckdb::Value;

enum class Side : uint8_t { Min, Max };

// Each of these gives JSON text, or an empty string for no bound.

std::string encode_string(const std::string& text, Side side) {
    constexpr size_t kMaxBytes = 32;
    constexpr std::string_view kLastCharacter = "\xF4\x8F\xBF\xBF";
    if (text.size() <= kMaxBytes) return Json(text).dump();
    size_t cut = kMaxBytes;
    while ((static_cast<unsigned char>(text[cut]) & 0xC0U) == 0x80U) --cut;
    if (side == Side::Min) return Json(text.substr(0, cut)).dump();
    if (std::string_view(text).substr(cut).starts_with(kLastCharacter)) return {};
    return Json(text.substr(0, cut).append(kLastCharacter)).dump();
}

std::string encode_float(double number, Side side) {
    if (!std::isfinite(number)) return {};
    // Some readers put -0.0 before 0.0.
    if (number == 0) return side == Side::Min ? "-0.0" : "0.0";
    return Json(number).dump();
}

std::string encode_timestamp(duckdb::timestamp_t time, Side side, std::string_view zone) {
    constexpr int64_t kMicrosPerMs = 1000;
    if (!has_four_digit_year(duckdb::Timestamp::GetDate(time))) return {};
    const int64_t excess = (time.value % kMicrosPerMs + kMicrosPerMs) % kMicrosPerMs;
    time.value += (side == Side::Max && excess > 0 ? kMicrosPerMs : 0) - excess;
    if (!has_four_digit_year(duckdb::Timestamp::GetDate(time))) return {};
    const auto text = timestamp_text(time, 'T');
    return fmt::format(R"("{}{}")", text.substr(0, text.size() - 3), zone);
}

std::string encode_bound(const Value& value, Side side) {
    if (value.IsNull()) return {};
    switch (value.type().id()) {
        case LogicalTypeId::VARCHAR: return encode_string(duckdb::StringValue::Get(value), side);
        case LogicalTypeId::FLOAT: return encode_float(duckdb::FloatValue::Get(value), side);
        case LogicalTypeId::DOUBLE: return encode_float(duckdb::DoubleValue::Get(value), side);
        case LogicalTypeId::DECIMAL: return decimal_text(value);
        case LogicalTypeId::TIMESTAMP: return encode_timestamp(value.GetValueUnsafe<duckdb::timestamp_t>(), side, "");
        case LogicalTypeId::TIMESTAMP_TZ:
            return encode_timestamp(value.GetValueUnsafe<duckdb::timestamp_t>(), side, "Z");
        case LogicalTypeId::DATE: {
            const auto date = duckdb::DateValue::Get(value);
            return has_four_digit_year(date) ? '"' + duckdb::Date::ToString(date) + '"' : "";
        }
        default: return std::to_string(value.GetValue<int64_t>());
    }
}

// NULL for no bound.
Value decode_bound(const Json& bound, const duckdb::LogicalType& type) {
    Value text;
    if (bound.is_string()) {
        text = Value(bound.get<std::string>());
    } else if (bound.is_number_integer()) {
        text = Value(bound.dump());
    } else if (bound.is_number_float()) {
        // The parser has made a double of it, which is exact only for a short decimal.
        constexpr double kExactBelow = 1e14;
        const auto number = bound.get<double>();
        const bool is_decimal = type.id() == LogicalTypeId::DECIMAL;
        if (is_decimal && std::abs(number) * std::pow(10, duckdb::DecimalType::GetScale(type)) >= kExactBelow)
            return Value();
        text = Value::DOUBLE(number);
    }
    return text.DefaultTryCastAs(type) ? text : Value();
}

const Json& member(const Json& object, std::string_view name) {
    static const Json absent;
    const auto found = object.find(name);
    return found == object.end() ? absent : *found;
}

std::optional<ColumnBounds> decode_column(const Json& statistics, const Column& column) {
    const auto entry = [&](std::string_view part) -> const Json& {
        return member(member(statistics, part), column.stored_name());
    };
    const auto& nulls = entry("nullCount");
    if (!nulls.is_number_unsigned()) return std::nullopt;
    return ColumnBounds{decode_bound(entry("minValues"), column.type), decode_bound(entry("maxValues"), column.type),
                        nulls.get<uint64_t>()};
}

Json parse(const std::string& statistics) {
    try {
        return parse_json(statistics);
    } catch (const Json::exception&) {
        return nullptr;
    }
}

}  // namespace

std::string encode_statistics(uint64_t rows, const Schema& schema, const BoundsByColumn& bounds) {
    if (bounds.empty()) return fmt::format(R"({{"numRecords":{}}})", rows);
    // Written as text, because a JSON library would round the decimals.
    std::vector<std::string> mins;
    std::vector<std::string> maxes;
    std::vector<std::string> nulls;
    for (const auto& [column, seen] : bounds) {
        const auto key = Json(schema[column].stored_name()).dump() + ":";
        nulls.push_back(key + std::to_string(seen.nulls));
        const auto min = encode_bound(seen.min, Side::Min);
        const auto max = encode_bound(seen.max, Side::Max);
        if (min.empty() || max.empty()) continue;
        mins.push_back(key + min);
        maxes.push_back(key + max);
    }
    return fmt::format(R"({{"numRecords":{},"minValues":{{{}}},"maxValues":{{{}}},"nullCount":{{{}}}}})", rows,
                       fmt::join(mins, ","), fmt::join(maxes, ","), fmt::join(nulls, ","));
}

std::string loosen_statistics(const std::string& statistics) {
    constexpr std::string_view kLoose = R"({"tightBounds":false,)";
    return statistics.starts_with(kLoose) ? statistics : std::string(kLoose).append(statistics, 1);
}

std::vector<std::optional<ColumnBounds>> decode_statistics(const std::string& statistics, const Schema& schema) {
    const auto parsed = parse(statistics);
    std::vector<std::optional<ColumnBounds>> columns;
    columns.reserve(schema.size());
    for (const auto& column : schema) columns.push_back(decode_column(parsed, column));
    return columns;
}

std::optional<uint64_t> decode_row_count(const std::string& statistics) {
    const auto parsed = parse(statistics);
    const auto& rows = member(parsed, "numRecords");
    return rows.is_number_unsigned() ? std::optional(rows.get<uint64_t>()) : std::nullopt;
}

}  // namespace upwell::delta
