#include "sql/lake/moments.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/history.hpp"

namespace upwell {

using duckdb::Value;

int64_t to_version(const Value& value, std::string_view what) {
    const auto version = value.IsNull() ? std::nullopt : whole_number(value.ToString());
    if (!version)
        fail(duckdb::ExceptionType::INVALID_INPUT, "{} takes a whole number, not {}", what, value.ToSQLString());
    return *version;
}

int64_t to_time_ms(duckdb::ClientContext& context, const Value& value, std::string_view what) {
    auto time = value;
    if (!time.TryCastAs(context, duckdb::LogicalType::TIMESTAMP_TZ) || time.IsNull() ||
        !Value::IsFinite(time.GetValueUnsafe<duckdb::timestamp_t>())) {
        fail(duckdb::ExceptionType::INVALID_INPUT, "{} takes a timestamp, not {}", what, value.ToSQLString());
    }
    return time.GetValueUnsafe<duckdb::timestamp_t>().value / 1000;
}

int64_t version_named(duckdb::ClientContext& context, Timeline& table, const std::string& name, const std::string& unit,
                      const Value& value) {
    if (duckdb::StringUtil::CIEquals(unit, "VERSION")) return to_version(value, "VERSION AS OF");
    return version_as_of(table, to_time_ms(context, value, "TIMESTAMP AS OF"), name);
}

}  // namespace upwell
