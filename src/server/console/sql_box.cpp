#include "server/console/sql_box.hpp"

#include <duckdb/common/error_data.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/tasks.hpp"
#include "sql/dialect.hpp"

namespace upwell::server {
namespace {

using duckdb::MaterializedQueryResult;

constexpr size_t kMostRows = 1000;
constexpr size_t kMaxCellBytes = 10'000;
constexpr size_t kMaxResultBytes = size_t{4} << 20U;

// A result is held in memory whole, so a query with no LIMIT gets one. Its one spare row tells whether there are more.
std::string limited(const std::string& statement) {
    const auto candidate = fmt::format("{}\nLIMIT {}", statement, kMostRows + 1);
    bool limits_result = false;
    attempt([&] {
        duckdb::Parser parser;
        parser.ParseQuery(to_duckdb_dialect(candidate));
        const auto& parsed = *parser.statements.at(0);
        limits_result = parsed.type == duckdb::StatementType::SELECT_STATEMENT &&
                        !parsed.Cast<duckdb::SelectStatement>().node->modifiers.empty();
    });
    return limits_result ? candidate : statement;
}

std::string shortened(std::string text) {
    if (text.size() <= kMaxCellBytes) return text;
    size_t end = kMaxCellBytes;
    while ((static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;  // not within a character
    return text.substr(0, end) + "…";
}

Json first_rows(duckdb::ClientContext& context, MaterializedQueryResult& result) {
    auto rows = Json::array();
    size_t bytes = 0;
    for (const auto& chunk : result.Collection().Chunks()) {
        for (size_t row = 0; row < chunk.size(); ++row) {
            if (rows.size() == kMostRows || bytes > kMaxResultBytes) return rows;
            auto& cells = rows.emplace_back(Json::array());
            for (const auto& column : chunk.data) {
                const auto value = column.GetValue(row).CastAs(context, duckdb::LogicalType::VARCHAR);
                const auto text = shortened(value.ToString());
                bytes += text.size() + 1;
                cells.push_back(value.IsNull() ? Json() : Json(text));
            }
        }
    }
    return rows;
}

Json outcome_of(duckdb::ClientContext& context, MaterializedQueryResult& result) {
    const auto returned = result.properties.return_type;
    if (returned == duckdb::StatementReturnType::CHANGED_ROWS && result.RowCount() == 1)
        return {{"changed_rows", result.GetValue<int64_t>(0, 0)}};
    if (returned != duckdb::StatementReturnType::QUERY_RESULT) return Json::object();
    auto columns = Json::array();
    for (size_t at = 0; at < result.names.size(); ++at) {
        const auto& type = result.types[at];
        columns.push_back({{"name", result.names[at]}, {"type", type.ToString()}, {"is_number", type.IsNumeric()}});
    }
    auto rows = first_rows(context, result);
    const bool has_more = rows.size() < result.RowCount();
    return {{"columns", std::move(columns)}, {"rows", std::move(rows)}, {"has_more", has_more}};
}

}  // namespace

Json run_script(WatchedSession& session, const std::string& script) {
    const auto statements = split_statements(script);
    if (statements.empty()) fail(duckdb::ExceptionType::INVALID_INPUT, "there is no statement to run");
    const Stopwatch stopwatch;
    duckdb::unique_ptr<MaterializedQueryResult> result;
    for (size_t at = 0; at < statements.size(); ++at) {
        try {
            result = session.execute(limited(statements[at]));
        } catch (const std::exception& error) {
            if (statements.size() == 1) throw;
            const duckdb::ErrorData cause(error);
            fail(cause.Type(), "in statement {} of {}: {}", at + 1, statements.size(), cause.RawMessage());
        }
    }
    auto& connection = session.connection();
    if (!connection.IsAutoCommit()) {
        fail(duckdb::ExceptionType::TRANSACTION,
             "the transaction was rolled back: each run has a connection of its own, so it must end with COMMIT");
    }
    auto outcome = outcome_of(*connection.context, *result);
    outcome["duration_ms"] = stopwatch.ms();
    return outcome;
}

}  // namespace upwell::server
