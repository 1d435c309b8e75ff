#include "cli/output.hpp"

#include <fmt/format.h>

#include <duckdb/common/box_renderer.hpp>
#include <duckdb/main/query_result.hpp>

#include "cli/cells.hpp"

namespace upwell::cli {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::MaterializedQueryResult;

void print_table(std::ostream& out, ClientContext& context, MaterializedQueryResult& result, TableFit fit) {
    if (result.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT) {
        for (idx_t row = 0; row < result.RowCount(); ++row) {
            out << result.GetValue(result.ColumnCount() - 1, row).ToString() << '\n';
        }
        return;
    }
    constexpr idx_t kScreenRows = 40;
    constexpr idx_t kUnlimited = idx_t{1} << 40U;
    duckdb::BoxRendererConfig config;
    config.max_rows = fit == TableFit::Screen ? kScreenRows : kUnlimited;
    if (fit == TableFit::Whole) config.max_width = kUnlimited;
    out << duckdb::BoxRenderer(config).ToString(context, result.names, result.Collection());
}

// An empty string is quoted, which tells it from NULL.
void add_csv_field(std::string& line, std::string_view text) {
    const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
    if (!text.empty() && std::ranges::none_of(text, is_special)) return void(line += text);
    line += '"' + duckdb::StringUtil::Replace(std::string(text), "\"", "\"\"") + '"';
}

void print_csv(std::ostream& out, ClientContext& context, MaterializedQueryResult& result) {
    std::string lines;
    for (const auto& name : result.names) {
        add_csv_field(lines, name);
        lines += ',';
    }
    lines.back() = '\n';
    out << lines;
    for (auto& chunk : result.Collection().Chunks()) {
        std::vector<duckdb::Vector> columns;
        for (auto& column : chunk.data) columns.push_back(as_text(context, column, chunk.size()));
        lines.clear();
        for (idx_t row = 0; row < chunk.size(); ++row) {
            for (auto& column : columns) {
                const auto& text = duckdb::FlatVector::GetData<duckdb::string_t>(column)[row];
                if (!duckdb::FlatVector::IsNull(column, row)) add_csv_field(lines, {text.GetData(), text.GetSize()});
                lines += ',';
            }
            lines.back() = '\n';
        }
        out << lines;
    }
}

void print_json(std::ostream& out, ClientContext& context, MaterializedQueryResult& result) {
    auto names = result.names;
    duckdb::QueryResult::DeduplicateColumns(names);  // or a reader would keep one column of each name
    duckdb::child_list_t<duckdb::LogicalType> fields;
    for (idx_t column = 0; column < names.size(); ++column) fields.emplace_back(names[column], result.types[column]);
    const auto row_type = duckdb::LogicalType::STRUCT(std::move(fields));
    for (auto& chunk : result.Collection().Chunks()) {
        duckdb::Vector rows(row_type);
        for (idx_t column = 0; column < names.size(); ++column) {
            duckdb::StructVector::GetEntries(rows)[column]->Reference(chunk.data[column]);
        }
        for (const auto& row : json_cells(context, rows, chunk.size())) out << row << '\n';
    }
}

}  // namespace

const std::map<std::string, Format>& format_names() {
    static const std::map<std::string, Format> names{
        {"table", Format::Table}, {"csv", Format::Csv}, {"json", Format::Json}};
    return names;
}

void print_result(std::ostream& out, ClientContext& context, MaterializedQueryResult& result, Format format,
                  TableFit fit) {
    const auto returned = result.properties.return_type;
    if (returned == duckdb::StatementReturnType::CHANGED_ROWS && format == Format::Table && result.RowCount() == 1) {
        const auto count = result.GetValue<int64_t>(0, 0);
        out << fmt::format("{} {} changed\n", count, count == 1 ? "row" : "rows");
    }
    if (returned != duckdb::StatementReturnType::QUERY_RESULT) return;
    switch (format) {
        case Format::Table: print_table(out, context, result, fit); break;
        case Format::Csv: print_csv(out, context, result); break;
        case Format::Json: print_json(out, context, result); break;
    }
}

}  // namespace upwell::cli
