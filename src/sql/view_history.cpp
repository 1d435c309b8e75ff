#include "sql/view_history.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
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
    columns.insert(columns.end() - 1, {{"started_at", LogicalType::TIMESTAMP_TZ},
                                       {"state", LogicalType::VARCHAR},
                                       {"error", LogicalType::VARCHAR},
                                       {"version", LogicalType::BIGINT},
                                       {"source_versions", LogicalType::MAP(LogicalType::VARCHAR, LogicalType::BIGINT)},
                                       {"estimated_incremental_ms", LogicalType::DOUBLE},
                                       {"estimated_full_ms", LogicalType::DOUBLE},
                                       {"refresh_trigger", LogicalType::VARCHAR},
                                       {"vcluster", LogicalType::VARCHAR},
                                       {"partition", LogicalType::VARCHAR}});
    return columns;
}

const char* trigger_of(const RefreshRecord& record) {
    return record.trigger == Trigger::Manual ? "MANUAL" : "SYSTEM_SCHEDULED";
}

Value end_of(const RefreshRecord& record) {
    return record.is_running ? Value() : timestamp_value(record.started_ms + std::llround(record.duration_ms));
}

std::string id_of(const CatalogObject& view, const RefreshRecord& record) {
    return digest_text(fmt::format("{} {}", view.folder, record.started_ms));
}

std::string sources_of(const RefreshRecord& record) {
    auto sources = Json::array();
    for (const auto& [name, version] : record.source_versions)
        sources.push_back({{"table_name", name}, {"version", version}});
    return sources.dump();
}

ValueRow history_row(const CatalogObject& view, const RefreshRecord& record) {
    auto row = outcome_row(view.name, record);
    row.insert(row.end() - 1,
               {timestamp_value(record.started_ms), Value(state_of(record)), text_or_null(record.error.value_or("")),
                Value::BIGINT(record.version), map_value(record.source_versions, LogicalType::BIGINT)});
    for (const auto estimate : {&Estimates::incremental_ms, &Estimates::full_ms})
        row.insert(row.end() - 1,
                   record.estimates ? ms_value(*record.estimates.*estimate) : Value(LogicalType::DOUBLE));
    row.insert(row.end() - 1, {trigger_of(record), record.vcluster, text_or_null(record.partition)});
    return row;
}

ValueRow maxcompute_row(const CatalogObject& view, const RefreshRecord& record) {
    const auto reason = record.reason.value_or(Reason{});
    return {kLakeDatabase,
            view.name.schema,
            view.name.name,
            timestamp_value(record.started_ms),
            end_of(record),
            id_of(view, record),
            ms_value(record.duration_ms / 1000),
            state_of(record, "TERMINATED"),
            trigger_of(record),
            text_or_null(record.mode),
            text_or_null(record.error.value_or("")),
            sources_of(record),
            count_value(record.rows_inserted),
            count_value(record.rows_deleted),
            text_or_null(reason.code),
            text_or_null(reason.sentence)};
}

ValueRow singdata_row(const CatalogObject& view, const RefreshRecord& record) {
    return {kLakeDatabase,
            view.name.schema,
            view.name.name,
            record.vcluster,
            timestamp_value(record.started_ms),
            end_of(record),
            Value::INTERVAL(0, 0, std::llround(record.duration_ms * 1000)),
            state_of(record, "SUCCEED"),
            trigger_of(record),
            text_or_null(record.mode),
            text_or_null(record.error.value_or("")),
            sources_of(record),
            Json{{"rows_inserted", record.rows_inserted}, {"rows_deleted", record.rows_deleted}}.dump(),
            id_of(view, record)};
}

enum class Order : uint8_t { OldestFirst, NewestFirst };

BoundRows history_of(std::vector<CatalogObjectPtr> views, Schema columns,
                     ValueRow (*row_of)(const CatalogObject&, const RefreshRecord&), Order order) {
    return {std::move(columns),
            [=, views = std::move(views)](duckdb::ClientContext& running, duckdb::ColumnDataCollection& output) {
                std::multimap<int64_t, ValueRow> by_start;
                for (const auto& view : views) {
                    for (const auto& record : read_history(*LakeDatabase::of(*running.db).names().table(*view)))
                        by_start.emplace(record.started_ms, row_of(*view, record));
                }
                const auto sorted = std::views::values(by_start);
                std::vector<ValueRow> rows(sorted.begin(), sorted.end());
                if (order == Order::NewestFirst) std::ranges::reverse(rows);
                append_rows(output, rows);
                return false;
            }};
}

BoundRows bind_history(duckdb::ClientContext& context, const std::vector<Value>& arguments) {
    return history_of(named_views(context, arguments), history_columns(), history_row, Order::OldestFirst);
}

BoundRows bind_maxcompute(duckdb::ClientContext& context, const std::vector<Value>& arguments) {
    const LogicalType text = LogicalType::VARCHAR;
    return history_of(named_views(context, arguments),
                      {{"project_name", text},
                       {"schema_name", text},
                       {"name", text},
                       {"refresh_start_time", LogicalType::TIMESTAMP_TZ},
                       {"refresh_end_time", LogicalType::TIMESTAMP_TZ},
                       {"instance_id", text},
                       {"duration_in_seconds", LogicalType::DOUBLE},
                       {"state", text},
                       {"refresh_trigger", text},
                       {"refresh_mode", text},
                       {"error_message", text},
                       {"source_tables", text},
                       {"numinsertedrows", LogicalType::BIGINT},
                       {"numdeletedrows", LogicalType::BIGINT},
                       {"refresh_mode_reason_code", text},
                       {"refresh_mode_reason", text}},
                      maxcompute_row, Order::NewestFirst);
}

BoundRows bind_singdata(duckdb::ClientContext& context, const std::vector<Value>& arguments) {
    const LogicalType text = LogicalType::VARCHAR;
    return history_of(named_views(context, arguments),
                      {{"workspace_name", text},
                       {"schema_name", text},
                       {"name", text},
                       {"virtual_cluster", text},
                       {"start_time", LogicalType::TIMESTAMP_TZ},
                       {"end_time", LogicalType::TIMESTAMP_TZ},
                       {"duration", LogicalType::INTERVAL},
                       {"state", text},
                       {"refresh_trigger", text},
                       {"refresh_mode", text},
                       {"error_message", text},
                       {"source_tables", text},
                       {"stats", text},
                       {"job_id", text}},
                      singdata_row, Order::NewestFirst);
}

}  // namespace

Schema outcome_columns() {
    return {{"name", LogicalType::VARCHAR},
            {"refresh_mode", LogicalType::VARCHAR},
            {"reason_code", LogicalType::VARCHAR},
            {"reason", LogicalType::VARCHAR},
            {"rows_inserted", LogicalType::BIGINT},
            {"rows_deleted", LogicalType::BIGINT},
            {"rows_read", LogicalType::BIGINT},
            {"duration_ms", LogicalType::DOUBLE},
            {"counts", LogicalType::MAP(LogicalType::VARCHAR, LogicalType::BIGINT)}};
}

ValueRow outcome_row(const ObjectName& view, const RefreshRecord& record) {
    const auto reason = record.reason.value_or(Reason{});
    return {view.text(),
            text_or_null(record.mode),
            text_or_null(reason.code),
            text_or_null(reason.sentence),
            count_value(record.rows_inserted),
            count_value(record.rows_deleted),
            count_value(record.rows_read),
            ms_value(record.duration_ms),
            record.counts.empty()
                ? Value()
                : map_value(std::map<std::string, int64_t>(record.counts.begin(), record.counts.end()),
                            LogicalType::BIGINT)};
}

const char* state_of(const RefreshRecord& record, const char* succeeded) {
    return record.is_running ? "RUNNING" : record.error ? "FAILED" : succeeded;
}

std::vector<CatalogObjectPtr> named_views(duckdb::ClientContext& context, const std::vector<Value>& arguments) {
    auto views = named_tables(context, arguments);
    std::erase_if(views, [](const auto& object) { return object->kind != ObjectKind::MaterializedView; });
    if (views.empty() && !arguments.empty())
        fail(duckdb::ExceptionType::CATALOG, "{} is not a materialized view", arguments[0].ToString());
    return views;
}

Result show_refresh_history(Statement& statement) {
    auto& cursor = statement.cursor;
    while (!cursor.accept("REFRESH HISTORY")) cursor.skip();
    return run_part(statement, "FROM dynamic_table_refresh_history() " + cursor.statement().substr(cursor.offset()));
}

void register_refresh_history(duckdb::DatabaseInstance& database) {
    register_rows_function(database, "refresh_history", 0, 1, bind_history);
    register_rows_function(database, "delta_live_mv_refresh_history", 0, 1, bind_maxcompute);
    register_rows_function(database, "dynamic_table_refresh_history", 0, 1, bind_singdata);
}

}  // namespace upwell
