#include "sql/view_history.hpp"

#include "base/error.hpp"
#include "sql/lake/database.hpp"
#include "sql/rows_function.hpp"
#include "sql/values.hpp"
#include "table/history.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

Value ms_value(double ms) { return Value::DOUBLE(std::round(ms * 100) / 100); }

Schema history_columns() {
    auto columns = outcome_columns();
    columns.insert(columns.end(), {{"started_at", LogicalType::TIMESTAMP_TZ},
                                   {"state", LogicalType::VARCHAR},
                                   {"error", LogicalType::VARCHAR},
                                   {"version", LogicalType::BIGINT},
                                   {"source_versions", LogicalType::MAP(LogicalType::VARCHAR, LogicalType::BIGINT)},
                                   {"estimated_incremental_ms", LogicalType::DOUBLE},
                                   {"estimated_full_ms", LogicalType::DOUBLE}});
    return columns;
}

std::vector<Value> history_row(const ObjectName& view, const RefreshRecord& record) {
    auto row = outcome_row(view, record);
    row.insert(row.end(), {timestamp_value(record.started_ms), Value(record.error ? "FAILED" : "SUCCEEDED"),
                           text_or_null(record.error.value_or("")), Value::BIGINT(record.version),
                           map_value(record.source_versions, LogicalType::BIGINT)});
    for (const auto estimate : {&Estimates::incremental_ms, &Estimates::full_ms})
        row.push_back(record.estimates ? ms_value(*record.estimates.*estimate) : Value(LogicalType::DOUBLE));
    return row;
}

BoundRows bind_history(duckdb::ClientContext& context, const std::vector<Value>& arguments) {
    auto views = named_tables(context, arguments);
    std::erase_if(views, [](const auto& object) { return object->kind != ObjectKind::MaterializedView; });
    if (views.empty() && !arguments.empty())
        fail(duckdb::ExceptionType::CATALOG, "{} is not a materialized view", arguments[0].ToString());
    return {history_columns(), [views](duckdb::ClientContext& running, duckdb::ColumnDataCollection& output) {
                std::multimap<int64_t, ValueRow> by_start;
                for (const auto& view : views) {
                    for (const auto& record : read_history(*LakeDatabase::of(*running.db).names().table(*view))) {
                        by_start.emplace(record.started_ms, history_row(view->name, record));
                    }
                }
                const auto rows = std::views::values(by_start);
                append_rows(output, {rows.begin(), rows.end()});
                return false;
            }};
}

}  // namespace

Schema outcome_columns() {
    return {{"name", LogicalType::VARCHAR},         {"refresh_mode", LogicalType::VARCHAR},
            {"reason_code", LogicalType::VARCHAR},  {"reason", LogicalType::VARCHAR},
            {"rows_inserted", LogicalType::BIGINT}, {"rows_deleted", LogicalType::BIGINT},
            {"rows_read", LogicalType::BIGINT},     {"duration_ms", LogicalType::DOUBLE}};
}

std::vector<Value> outcome_row(const ObjectName& view, const RefreshRecord& record) {
    const auto reason = record.reason.value_or(Reason{});
    return {view.text(),
            text_or_null(record.mode),
            text_or_null(reason.code),
            text_or_null(reason.sentence),
            count_value(record.rows_inserted),
            count_value(record.rows_deleted),
            count_value(record.rows_read),
            ms_value(record.duration_ms)};
}

void register_refresh_history(duckdb::DatabaseInstance& database) {
    register_rows_function(database, "refresh_history", 0, 1, bind_history);
}

}  // namespace upwell
