#include "lake_state.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"

namespace upwell::faults {
namespace {

using Row = std::vector<std::string>;

// Sorted.
std::vector<Row> rows_of(Session& session, const std::string& query) {
    const auto result = session.execute(query);
    std::vector<Row> rows;
    for (const auto& values : result->Collection().GetRows()) {
        auto& row = rows.emplace_back();
        for (size_t column = 0; column < result->ColumnCount(); ++column) {
            row.push_back(values.GetValue(column).ToString());
        }
    }
    std::ranges::sort(rows);
    return rows;
}

// The number of columns if there is none of that name.
size_t column_of(const duckdb::QueryResult& result, const std::string& name) {
    return std::ranges::find(result.names, name) - result.names.begin();
}

std::string name_in(const Row& row) { return quote_name(row[0]) + "." + quote_name(row[1]); }

}  // namespace

size_t run_script(Session& session, const std::string& script) {
    size_t recomputed = 0;
    for (const auto& statement : split_statements(script)) {
        const auto result = session.execute(statement);
        const size_t mode = column_of(*result, "refresh_mode");
        for (size_t row = 0; mode < result->ColumnCount() && row < result->RowCount(); ++row) {
            if (result->GetValue(mode, row).ToString() == "FULL") ++recomputed;
        }
    }
    return recomputed;
}

std::string logical_state(Session& session, const std::string& extra_query) {
    auto state =
        fmt::format("schemas {}\n", rows_of(session, "SELECT schema_name FROM duckdb_schemas() WHERE NOT internal"));
    for (const auto& object : rows_of(session, R"(
            SELECT schema_name, table_name, tags['kind'], md5(sql) FROM duckdb_tables() UNION ALL
            SELECT schema_name, view_name, 'view', md5(sql) FROM duckdb_views() WHERE NOT internal)")) {
        const auto content = rows_of(session, fmt::format(R"(
            SELECT typeof(first(whole_row))[:200], count(*), sum(hash(whole_row)) FROM {} whole_row)",
                                                          name_in(object)));
        state += fmt::format("{} {}\n", object, content.front());
    }
    if (!extra_query.empty()) state += fmt::format("extra {}\n", rows_of(session, extra_query));
    return state;
}

void check_views(Session& session) {
    for (const auto& table : rows_of(session, R"(
            SELECT schema_name, table_name FROM duckdb_tables() WHERE tags['kind'] = 'streaming table')")) {
        // Its sources only grow, so reading them anew must give the same rows.
        const auto rows = "FROM " + name_in(table);
        run_script(session, "REFRESH STREAMING TABLE " + name_in(table));
        const auto streamed = rows_of(session, rows);
        run_script(session, fmt::format("REFRESH STREAMING TABLE {} FULL", name_in(table)));
        if (streamed != rows_of(session, rows))
            throw std::runtime_error(name_in(table) + " did not take each row once");
    }
    for (const auto& view : rows_of(session, R"(
            SELECT schema_name, table_name FROM duckdb_tables() WHERE tags['kind'] = 'materialized view')")) {
        const auto name = name_in(view);
        if (run_script(session, "REFRESH MATERIALIZED VIEW " + name) > 0) {
            throw std::runtime_error(fmt::format("the view {} was recomputed", name));
        }
        const auto check = session.execute("CHECK MATERIALIZED VIEW " + name);
        if (!check->GetValue(column_of(*check, "matches"), 0).GetValue<bool>()) {
            throw std::runtime_error(fmt::format("the view {} differs from its query:\n{}", name, check->ToString()));
        }
    }
}

}  // namespace upwell::faults
