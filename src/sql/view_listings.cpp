#include "sql/view_listings.hpp"

#include "base/error.hpp"
#include "refresh/freshness.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/rows_function.hpp"
#include "sql/view_history.hpp"
#include "sql/view_statements.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

// `upwell run` sets it.
constexpr auto kPipelineProperty = "pipeline.name";

Schema view_columns() {
    const LogicalType text = LogicalType::VARCHAR;
    return {{"name", text},
            {"state", text},
            {"stale_since", LogicalType::TIMESTAMP_TZ},
            {"schedule", text},
            {"is_suspended", LogicalType::BOOLEAN},
            {"vcluster", text},
            {"policy", text},
            {"rows", LogicalType::BIGINT},
            {"last_refresh_at", LogicalType::TIMESTAMP_TZ},
            {"last_refresh_mode", text},
            {"last_refresh_ms", LogicalType::DOUBLE},
            {"last_reason", text},
            {"last_error", text},
            {"sources", LogicalType::LIST(text)},
            {"pipeline", text},
            {"query", text}};
}

// A view that cannot be read does not spoil the list.
ValueRow view_row(Catalog& catalog, const CatalogState& names, Staleness& staleness, const CatalogObject& view) {
    const auto table = catalog.table(view);
    std::optional<ViewDefinition> definition;
    std::optional<int64_t> stale_ms;
    Value rows;
    Value pipeline;
    RefreshRecord last;
    try {
        const auto snapshot = table->latest();
        rows = count_value(snapshot->rows->live_rows());
        definition = definition_of(*snapshot, view.name);
        if (const auto& properties = snapshot->definition().properties; properties.contains(kPipelineProperty))
            pipeline = properties.at(kPipelineProperty);
        last = last_refresh(*table).value_or(last);
        last.is_running = std::ranges::any_of(unfinished_refreshes(*table), &RefreshRecord::is_running);
        stale_ms = staleness.since_ms(view);
    } catch (const std::exception& error) {
        last.error = message_of(error);
    }
    std::vector<std::string> sources;
    for (const auto& key : view.dependencies) {
        if (const auto source = names.find(key); source && source->is_stored()) sources.push_back(source->name.text());
    }
    const bool has_run = last.started_ms != 0;
    return {view.name.text(),
            state_of(last, stale_ms ? "STALE" : "FRESH"),
            stale_ms ? timestamp_value(*stale_ms) : Value(),
            view.options.schedule.sql(),
            Value::BOOLEAN(view.options.is_suspended),
            view.options.vcluster,
            definition ? Value(std::string(policy_name(definition->policy))) : Value(),
            rows,
            has_run ? timestamp_value(last.started_ms) : Value(),
            text_or_null(last.mode),
            has_run ? Value(std::round(last.duration_ms * 100) / 100) : Value(),
            last.reason ? Value(last.reason->sentence) : Value(),
            text_or_null(last.error.value_or("")),
            list_value(sources),
            pipeline,
            definition ? Value(definition->query) : Value()};
}

BoundRows bind_views(duckdb::ClientContext& context, const std::vector<Value>& arguments) {
    return {view_columns(), [views = named_views(context, arguments)](duckdb::ClientContext& running,
                                                                      duckdb::ColumnDataCollection& output) {
                auto& catalog = LakeDatabase::of(*running.db).names();
                const auto names = LakeTransaction::of(running).names();
                Staleness staleness(catalog, names);
                std::vector<ValueRow> rows;
                rows.reserve(views.size());
                for (const auto& view : views) rows.push_back(view_row(catalog, *names, staleness, *view));
                append_rows(output, rows);
                return false;
            }};
}

}  // namespace

Result show_views(Statement& statement) {
    auto& cursor = statement.cursor;
    if (!cursor.accept("SHOW DYNAMIC TABLES")) cursor.expect("SHOW MATERIALIZED VIEWS");
    return run_part(statement, fmt::format("FROM materialized_views() {}{}", cursor.peek("LIKE") ? "WHERE name " : "",
                                           cursor.statement().substr(cursor.offset())));
}

Result describe_view(Statement& statement) {
    statement.cursor.skip();
    const auto view = read_view(statement);
    statement.cursor.expect_end();
    auto& catalog = statement.engine.catalog();
    const auto snapshot = catalog.table(*view)->latest();
    std::vector<ValueRow> rows;
    for (const auto& column : snapshot->rows->schema)
        rows.push_back({column.name, column.type.ToString(), text_or_null(column.comment)});
    rows.push_back({"# " + std::string(view->kind_text()), Value(), Value()});
    const auto names = catalog.latest();
    Staleness staleness(catalog, names);
    const auto facts = view_row(catalog, *names, staleness, *view);
    const auto columns = view_columns();
    for (size_t at = 0; at < columns.size(); ++at) {
        if (!facts[at].IsNull()) rows.push_back({columns[at].name, facts[at].ToString(), Value()});
    }
    return rows_result(
        statement,
        {{"column_name", LogicalType::VARCHAR}, {"data_type", LogicalType::VARCHAR}, {"comment", LogicalType::VARCHAR}},
        rows);
}

void register_view_functions(duckdb::DatabaseInstance& database) {
    register_rows_function(database, "materialized_views", 0, 1, bind_views);
}

}  // namespace upwell
