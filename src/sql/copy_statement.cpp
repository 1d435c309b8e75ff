#include "sql/copy_statement.hpp"

#include <fmt/ranges.h>

#include <duckdb/common/file_system.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/statement/copy_statement.hpp>
#include <filesystem>

#include "base/text.hpp"
#include "sql/lake/transaction.hpp"
#include "stream/files/column_list.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;
using Options = std::map<std::string, std::string>;

// Empty unless all are files that read_files() can open, as a pipe is not.
std::vector<std::string> files_of(Statement& statement, const duckdb::CopyInfo& copy) {
    const auto* constant = dynamic_cast<const duckdb::ConstantExpression*>(copy.file_path_expression.get());
    const auto pattern = constant != nullptr ? constant->value.ToString() : copy.file_path;
    if (pattern.empty() || pattern.find("://") != std::string::npos) return {};
    if (const auto& confinement = statement.engine.confinement()) confinement->require(pattern);
    std::vector<std::string> paths;
    for (const auto& file : duckdb::FileSystem::GetFileSystem(statement.context()).Glob(pattern)) {
        if (!std::filesystem::is_regular_file(file.path) || file.path.ends_with(".zst")) return {};
        paths.push_back(file.path);
    }
    std::ranges::sort(paths);
    return paths;
}

std::string format_of(const duckdb::CopyInfo& copy, const std::string& path) {
    if (!copy.is_format_auto_detected) return StringUtil::Lower(copy.format);
    std::filesystem::path name = StringUtil::Lower(path);
    const auto ending = (name.extension() == ".gz" ? name.stem() : name).extension();
    return ending == ".parquet"                                             ? "parquet"
           : ending == ".json" || ending == ".jsonl" || ending == ".ndjson" ? "json"
                                                                            : "csv";
}

std::string text_of(Statement& statement, const duckdb::ParsedExpression* value) {
    if (value == nullptr) return "true";
    const auto* word = dynamic_cast<const duckdb::ColumnRefExpression*>(value);
    return word != nullptr ? word->GetColumnName() : evaluate(statement, value->ToString()).ToString();
}

// As read_files() calls them. Nothing if it lacks one.
std::optional<Options> options_of(Statement& statement, const duckdb::CopyInfo& copy, const std::string& path) {
    static const duckdb::case_insensitive_map_t<std::string> names{{"comment", "comment"},
                                                                   {"dateformat", "dateFormat"},
                                                                   {"decimal_separator", "decimalSeparator"},
                                                                   {"decimalseparator", "decimalSeparator"},
                                                                   {"delim", "sep"},
                                                                   {"delimiter", "sep"},
                                                                   {"encoding", "encoding"},
                                                                   {"escape", "escape"},
                                                                   {"format", "format"},
                                                                   {"header", "header"},
                                                                   {"null", "nullValue"},
                                                                   {"quote", "quote"},
                                                                   {"sep", "sep"},
                                                                   {"skip", "skipRows"},
                                                                   {"skiprows", "skipRows"},
                                                                   {"timestampformat", "timestampFormat"}};
    if (!copy.options.empty()) return std::nullopt;
    Options options{{"format", format_of(copy, path)}, {"header", "auto"}, {"rescuedDataColumn", ""}};
    for (const auto& [name, value] : copy.parsed_options) {
        if (!names.contains(name) || (value && value->GetExpressionClass() == duckdb::ExpressionClass::FUNCTION))
            return std::nullopt;
        options[names.at(name)] = text_of(statement, value.get());
    }
    auto& format = options["format"] = StringUtil::Lower(options["format"]);
    if (format != "csv" && format != "json") return std::nullopt;
    if (auto& header = options["header"]; header != "auto")
        header = duckdb::Value(header).DefaultCastAs(duckdb::LogicalType::BOOLEAN).ToString();
    // DuckDB's name, which iconv lacks.
    if (options.contains("encoding") && StringUtil::CIEquals(options["encoding"], "latin-1"))
        options["encoding"] = "latin1";
    options["enforceSchema"] = "true";
    // To list the columns is to say that JSON's other fields are not wanted.
    if (format == "json" && !copy.select_list.empty()) options["schemaEvolutionMode"] = "none";
    return options;
}

std::optional<std::string> as_insert(Statement& statement, const duckdb::CopyInfo& copy) {
    if (!copy.is_from || !statement.parameters.empty()) return std::nullopt;
    const auto object = find_relation(statement, {copy.catalog, copy.schema, copy.table});
    if (!object || object->kind != ObjectKind::Table) return std::nullopt;
    const auto paths = files_of(statement, copy);
    auto options = paths.empty() ? std::nullopt : options_of(statement, copy, paths.front());
    if (!options) return std::nullopt;

    const auto schema = statement.engine.catalog().table(*object)->latest()->rows->schema;
    Schema columns = copy.select_list.empty() ? schema : Schema();
    for (const auto column : existing_columns(schema, copy.select_list, "COPY")) columns.push_back(schema[column]);
    (*options)["schema"] = files::print_column_list(columns);
    std::string arguments;
    for (const auto& [name, value] : *options)
        arguments += fmt::format(", {} := {}", quote_name(name), quote_value(value));
    return fmt::format("INSERT INTO {} ({}) FROM read_files([{}]{})", object->name.sql(),
                       quote_names(column_names(columns)), fmt::join(paths | std::views::transform(quote_value), ", "),
                       arguments);
}

}  // namespace

Result copy(Statement& statement) {
    const auto& text = statement.cursor.statement();
    const auto parts = statement.connection.ExtractStatements(text);
    if (parts.size() == 1 && parts[0]->type == duckdb::StatementType::COPY_STATEMENT) {
        if (statement.role == Role::Reader) refuse_reader();
        if (const auto insert = as_insert(statement, *parts[0]->Cast<duckdb::CopyStatement>().info))
            return run_with_duckdb(statement, *insert);
    }
    StatementNotes::of(statement.context()).copies = true;
    return run_with_duckdb(statement, text);
}

}  // namespace upwell
