#include "stream/files/column_list.hpp"

#include <duckdb/common/error_data.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::files {
namespace {

std::string in_duckdb_spelling(const std::string& text) {
    constexpr std::string_view kArray = "array";
    std::string result;
    std::vector<const char*> closers;
    char open_quote = 0;
    for (const char letter : text) {
        const bool is_quote = open_quote == 0 ? letter == '`' || letter == '"' : letter == open_quote;
        if (is_quote) {
            open_quote = open_quote == 0 ? letter : '\0';
            result += '"';
        } else if (open_quote != 0) {
            result.append(letter == '"' ? 2 : 1, letter);
        } else if (letter == '<') {
            duckdb::StringUtil::RTrim(result);
            const bool is_array = duckdb::StringUtil::Lower(result).ends_with(kArray);
            if (is_array) result.resize(result.size() - kArray.size());
            result += is_array ? "" : "(";
            closers.push_back(is_array ? "[]" : ")");
        } else if (letter == '>' && !closers.empty()) {
            result += closers.back();
            closers.pop_back();
        } else {
            result += letter == ':' ? ' ' : letter;
        }
    }
    return result;
}

}  // namespace

Schema parse_column_list(duckdb::ClientContext& context, const std::string& text) {
    duckdb::LogicalType row;
    try {
        row = duckdb::TransformStringToLogicalType(fmt::format("STRUCT({})", in_duckdb_spelling(text)), context);
    } catch (const duckdb::Exception& error) {
        fail(duckdb::ExceptionType::BINDER, "{} is not a list of columns such as 'id BIGINT, name STRING': {}",
             quote_value(text), duckdb::ErrorData(error).RawMessage());
    }
    if (row.id() != duckdb::LogicalTypeId::STRUCT)
        fail(duckdb::ExceptionType::BINDER, "the parentheses of {} do not match", quote_value(text));
    Schema columns;
    for (const auto& [name, type] : duckdb::StructType::GetChildTypes(row)) columns.push_back({name, type});
    return columns;
}

std::string print_column_list(const Schema& columns) {
    std::string text;
    for (const auto& column : columns)
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", quote_name(column.name), column.type.ToString());
    return text;
}

}  // namespace upwell::files
