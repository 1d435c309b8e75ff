#include "sql/spark_functions.hpp"

#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "base/time_format.hpp"
#include "sql/macros.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::string_t;

// Overloads of one name are neighbours.
constexpr auto kMacros = std::to_array<Macro>({
    {"nvl", "a, b", "coalesce(a, b)"},
    {"nvl2", "a, b, c", "CASE WHEN a IS NOT NULL THEN b ELSE c END"},
    {"nanvl", "a, b", "CASE WHEN isnan(a) THEN b ELSE a END"},
    {"isnotnull", "a", "a IS NOT NULL"},
    {"pmod", "a, b", "CASE WHEN a % b < 0 THEN (a % b + b) % b ELSE a % b END"},
    {"rand", "", "random()"},

    {"to_date", "a", "CAST(a AS DATE)"},
    {"to_date", "a, pattern", "CAST(strptime(a, upwell_parse_format(pattern)) AS DATE)"},
    {"spark_to_timestamp", "a, pattern", "CAST(strptime(a, upwell_parse_format(pattern)) AS TIMESTAMP)"},
    {"date_format", "a, pattern", "strftime(CAST(a AS TIMESTAMP), upwell_time_format(pattern))"},
    {"from_unixtime", "a", "strftime(to_timestamp(a), '%Y-%m-%d %H:%M:%S')"},
    {"from_unixtime", "a, pattern", "strftime(to_timestamp(a), upwell_time_format(pattern))"},
    {"unix_timestamp", "", "CAST(floor(epoch(now())) AS BIGINT)"},
    {"unix_timestamp", "a", "CAST(floor(epoch(CAST(a AS TIMESTAMPTZ))) AS BIGINT)"},
    {"unix_timestamp", "a, pattern",
     "CAST(floor(epoch(CAST(strptime(a, upwell_parse_format(pattern)) AS TIMESTAMPTZ))) AS BIGINT)"},
    {"spark_datediff", "a, b", "CAST(CAST(a AS DATE) - CAST(b AS DATE) AS INTEGER)"},
    {"spark_date_sub", "a, n", "CAST(a AS DATE) - CAST(n AS INTEGER)"},
    {"add_months", "a, n", "CAST(CAST(a AS DATE) + to_months(CAST(n AS INTEGER)) AS DATE)"},
    {"from_utc_timestamp", "a, zone_name", "timezone(zone_name, timezone('UTC', CAST(a AS TIMESTAMP)))"},
    {"to_utc_timestamp", "a, zone_name", "timezone('UTC', timezone(zone_name, CAST(a AS TIMESTAMP)))"},

    {"locate", "a, b", "CAST(strpos(b, a) AS INTEGER)"},
    {"initcap", "a",
     "array_to_string(list_transform(string_split(a, ' '), lambda w: upper(w[1]) || lower(w[2:])), ' ')"},
    {"substring_index", "a, b, n",
     "CASE WHEN n = 0 OR b = '' THEN left(a, 0) WHEN n > 0 THEN array_to_string(string_split(a, b)[1:n], b) "
     "WHEN n < 0 THEN array_to_string(string_split(a, b)[greatest(len(string_split(a, b)) + n + 1, 1):], b) END"},
    {"startswith", "a, b", "starts_with(a, b)"},
    {"endswith", "a, b", "ends_with(a, b)"},
    {"rlike", "a, b", "regexp_matches(a, b)"},
    {"regexp_like", "a, b", "regexp_matches(a, b)"},
    {"space", "n", "repeat(' ', n)"},
    {"unbase64", "a", "from_base64(a)"},
    {"sha2", "a, bits", "CASE WHEN bits IN (0, 256) THEN sha256(a) ELSE error('sha2() has only 256 bits here') END"},
    {"get_json_object", "a, b", "CASE WHEN json_valid(a) THEN json_extract_string(a, b) END"},

    {"size", "a", "CAST(len(a) AS INTEGER)"},
    {"array_size", "a", "CAST(len(a) AS INTEGER)"},
    {"array_max", "a", "list_max(a)"},
    {"array_min", "a", "list_min(a)"},
    {"array_join", "a, b", "CASE WHEN a IS NOT NULL THEN coalesce(array_to_string(a, b), '') END"},
    {"sort_array", "a", "list_sort(a, 'ASC', 'NULLS FIRST')"},
    {"sort_array", "a, ascending",
     "CASE WHEN ascending THEN list_sort(a, 'ASC', 'NULLS FIRST') ELSE list_sort(a, 'DESC', 'NULLS LAST') END"},
    {"explode", "a", "unnest(a)"},

    {"collect_list", "a", "coalesce(list(a) FILTER (WHERE a IS NOT NULL), [])"},
    {"collect_set", "a", "coalesce(list(DISTINCT a) FILTER (WHERE a IS NOT NULL), [])"},
    {"percentile", "a, p", "quantile_cont(CAST(a AS DOUBLE), p)"},
    {"percentile_approx", "a, p", "quantile_disc(a, p)"},
    {"approx_percentile", "a, p", "quantile_disc(a, p)"},
    {"std", "a", "stddev_samp(a)"},
    {"every", "a", "bool_and(a)"},
});

void register_converter(duckdb::DatabaseInstance& database, const char* name,
                        std::string (*convert)(std::string_view)) {
    const auto run = [convert](duckdb::DataChunk& arguments, duckdb::ExpressionState&, duckdb::Vector& result) {
        duckdb::UnaryExecutor::Execute<string_t, string_t>(
            arguments.data[0], result, arguments.size(),
            [&](string_t pattern) { return duckdb::StringVector::AddString(result, convert(pattern.GetString())); });
    };
    duckdb::ScalarFunction function(name, {LogicalType::VARCHAR}, LogicalType::VARCHAR, run);
    function.SetFallible();
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(function);
}

}  // namespace

std::string spark_overload(std::string_view name, size_t arguments) {
    const auto lower = duckdb::StringUtil::Lower(std::string(name));
    const bool is_taken = lower == "datediff" || lower == "date_sub" || lower == "to_timestamp";
    return is_taken && arguments == 2 ? "spark_" + lower : "";
}

void register_spark_functions(duckdb::DatabaseInstance& database) {
    register_converter(database, "upwell_time_format", time_format);
    register_converter(database, "upwell_parse_format", parse_format);
    register_macros(database, DEFAULT_SCHEMA, kMacros);
}

}  // namespace upwell
