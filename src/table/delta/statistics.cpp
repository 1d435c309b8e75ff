#include "table/delta/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/time.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <nlohmann/json.hpp>

namespace upwell::delta {
namespace {

using duckdb::BaseStatistics;
using duckdb::LogicalTypeId;
using duckdb::Value;
using Json = nlohmann::json;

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

bool has_four_digit_year(duckdb::date_t date) {
    return date >= duckdb::Date::FromDate(1, 1, 1) && date <= duckdb::Date::FromDate(9999, 12, 31);
}

std::string encode_timestamp(duckdb::timestamp_t time, Side side, std::string_view zone) {
    constexpr int64_t kMicrosPerMs = 1000;
    if (!has_four_digit_year(duckdb::Timestamp::GetDate(time))) return {};
    const int64_t excess = (time.value % kMicrosPerMs + kMicrosPerMs) % kMicrosPerMs;
    time.value += (side == Side::Max && excess > 0 ? kMicrosPerMs : 0) - excess;
    const auto date = duckdb::Timestamp::GetDate(time);
    if (!has_four_digit_year(date)) return {};
    const int64_t ms = duckdb::Timestamp::GetTime(time).micros / kMicrosPerMs;
    return fmt::format(R"("{}T{:02}:{:02}:{:02}.{:03}{}")", duckdb::Date::ToString(date), ms / 3'600'000,
                       ms / 60'000 % 60, ms / 1000 % 60, ms % 1000, zone);
}

std::string encode_decimal(const Value& value) {
    // DuckDB leaves out the zero before the point where the type has no room for it.
    auto text = value.ToString();
    const size_t start = text.front() == '-' ? 1 : 0;
    return text[start] == '.' ? text.insert(start, "0") : text;
}

std::string encode_bound(const Value& value, Side side) {
    if (value.IsNull()) return {};
    switch (value.type().id()) {
        case LogicalTypeId::VARCHAR: return encode_string(duckdb::StringValue::Get(value), side);
        case LogicalTypeId::FLOAT: return encode_float(duckdb::FloatValue::Get(value), side);
        case LogicalTypeId::DOUBLE: return encode_float(duckdb::DoubleValue::Get(value), side);
        case LogicalTypeId::DECIMAL: return encode_decimal(value);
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

BaseStatistics decode_column(const Json& statistics, const Column& column) {
    auto result = BaseStatistics::CreateUnknown(column.type);
    const auto& nulls = member(member(statistics, "nullCount"), column.name);
    if (!nulls.is_number()) return result;
    if (nulls == member(statistics, "numRecords")) {
        result = BaseStatistics::CreateEmpty(column.type);
        result.SetHasNull();
        return result;
    }
    if (nulls == 0) result.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
    const auto min = decode_bound(member(member(statistics, "minValues"), column.name), column.type);
    const auto max = decode_bound(member(member(statistics, "maxValues"), column.name), column.type);
    if (min.IsNull() || max.IsNull()) return result;
    if (column.type.id() == LogicalTypeId::VARCHAR) {
        duckdb::StringStats::SetMin(result, duckdb::StringValue::Get(min));
        duckdb::StringStats::SetMax(result, duckdb::StringValue::Get(max));
    } else if (result.GetStatsType() == duckdb::StatisticsType::NUMERIC_STATS) {
        duckdb::NumericStats::SetMin(result, min);
        duckdb::NumericStats::SetMax(result, max);
    }
    return result;
}

Json parse(const std::string& statistics) { return Json::parse(statistics, nullptr, /*allow_exceptions=*/false); }

}  // namespace

std::string encode_statistics(uint64_t rows, const Schema& schema, const std::vector<ColumnBounds>& bounds) {
    if (bounds.empty()) return fmt::format(R"({{"numRecords":{}}})", rows);
    // Written as text, because a JSON library would round the decimals.
    std::vector<std::string> mins;
    std::vector<std::string> maxes;
    std::vector<std::string> nulls;
    for (size_t column = 0; column < bounds.size(); ++column) {
        if (schema[column].type.IsNested()) continue;
        const auto key = Json(schema[column].name).dump() + ":";
        nulls.push_back(key + std::to_string(bounds[column].nulls));
        const auto min = encode_bound(bounds[column].min, Side::Min);
        const auto max = encode_bound(bounds[column].max, Side::Max);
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

std::vector<BaseStatistics> decode_statistics(const std::string& statistics, const Schema& schema) {
    const auto parsed = parse(statistics);
    std::vector<BaseStatistics> columns;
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
