#include "table/delta/value_text.hpp"

#include <fmt/format.h>

#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/timestamp.hpp>

namespace upwell::delta {

std::string decimal_text(const duckdb::Value& value) {
    // DuckDB leaves out the zero before the point where the type has no room for it.
    auto text = value.ToString();
    const size_t start = text.front() == '-' ? 1 : 0;
    return text[start] == '.' ? text.insert(start, "0") : text;
}

bool has_four_digit_year(duckdb::date_t date) {
    return date >= duckdb::Date::FromDate(1, 1, 1) && date <= duckdb::Date::FromDate(9999, 12, 31);
}

std::string timestamp_text(duckdb::timestamp_t time, char after_date) {
    const int64_t micros = duckdb::Timestamp::GetTime(time).micros;
    const int64_t seconds = micros / 1'000'000;
    return fmt::format("{}{}{:02}:{:02}:{:02}.{:06}", duckdb::Date::ToString(duckdb::Timestamp::GetDate(time)),
                       after_date, seconds / 3600, seconds / 60 % 60, seconds % 60, micros % 1'000'000);
}

}  // namespace upwell::delta
