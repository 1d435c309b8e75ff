#include "sql/dialect.hpp"

#include <algorithm>
#include <duckdb/parser/parser.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "catalog/object.hpp"
#include "sql/respelling.hpp"
#include "sql/spark_functions.hpp"

namespace upwell {
namespace {

constexpr std::array kQueryStarts{"(",     "SELECT",  "FROM",     "WITH", "VALUES",    "TABLE",
                                  "PIVOT", "UNPIVOT", "DESCRIBE", "DESC", "SUMMARIZE", "SHOW"};

// A name that is no reserved word.
bool is_name_at(const Tokens& tokens, size_t at) {
    if (at >= tokens.size() || tokens[at].kind != TokenKind::Word)
        return at < tokens.size() && tokens[at].kind == TokenKind::QuotedName;
    const auto category = duckdb::Parser::IsKeyword(duckdb::StringUtil::Lower(std::string(tokens[at].text)));
    return category != duckdb::KeywordCategory::KEYWORD_RESERVED &&
           category != duckdb::KeywordCategory::KEYWORD_TYPE_FUNC;
}

// Each of these returns the place after what starts at this one.

size_t after_operand(const Tokens& tokens, size_t at) {
    if (is_at(tokens, at, "-") || is_at(tokens, at, "$")) ++at;
    const bool is_word = at < tokens.size() && tokens[at].kind == TokenKind::Word;
    const bool is_interval = is_at(tokens, at, "INTERVAL");
    at = after_token(tokens, at);
    if (is_word && at < tokens.size() && (is_interval || tokens[at].is("(") || tokens[at].kind == TokenKind::String)) {
        at = after_token(tokens, at);
    }
    for (const std::string unit : {"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}) {
        if (is_interval && (is_at(tokens, at, unit) || is_at(tokens, at, unit + "S"))) return at + 1;
    }
    return at;
}

size_t after_moment(const Tokens& tokens, size_t at) {
    for (at = after_operand(tokens, at);;) {
        if (is_at(tokens, at, ":") && is_at(tokens, at + 1, ":")) {
            at = after_operand(tokens, at + 2);
        } else if (is_at(tokens, at, "+") || is_at(tokens, at, "-")) {
            at = after_operand(tokens, at + 1);
        } else {
            return at;
        }
    }
}

size_t after_alias(const Tokens& tokens, size_t at) {
    const size_t name = is_at(tokens, at, "AS") ? at + 1 : at;
    if (!is_name_at(tokens, name)) return at;
    return is_at(tokens, name + 1, "(") ? after_token(tokens, name + 1) : name + 1;
}

// `t [FOR] VERSION AS OF 3 alias` is `t alias AT (VERSION => 3)`.
size_t respell_time_travel(const Tokens& tokens, size_t at, Respelling& text) {
    const bool is_version = tokens[at].is("VERSION") || tokens[at].is("SYSTEM_VERSION");
    if (at < 2 || !is_at(tokens, at + 1, "AS") || !is_at(tokens, at + 2, "OF") || at + 3 >= tokens.size() ||
        !(is_version || tokens[at].is("TIMESTAMP") || tokens[at].is("SYSTEM_TIME"))) {
        return at;
    }
    const size_t first = tokens[at - 1].is("FOR") ? at - 1 : at;
    if (!is_name_at(tokens, first - 1)) return at;
    const size_t moment_end = after_moment(tokens, at + 3);
    const size_t end = after_alias(tokens, moment_end);
    text.replace(
        tokens[first], tokens[end - 1],
        fmt::format("{} AT ({} => {})", end > moment_end ? text.between(tokens[moment_end], tokens[end - 1]) : "",
                    is_version ? "VERSION" : "TIMESTAMP", text.between(tokens[at + 3], tokens[moment_end - 1])));
    return end;
}

size_t respell_history(const Tokens& tokens, size_t at, Respelling& text) {
    const bool starts_query = at == 0 || tokens[at - 1].is("(");
    if (!starts_query || !(tokens[at].is("DESCRIBE") || tokens[at].is("DESC")) || !is_at(tokens, at + 1, "HISTORY") ||
        !is_name_at(tokens, at + 2)) {
        return at;
    }
    std::string name(tokens[at + 2].text);
    size_t end = at + 3;
    for (; is_at(tokens, end, ".") && end + 1 < tokens.size(); end += 2) name.append(".").append(tokens[end + 1].text);
    text.replace(tokens[at], tokens[end - 1], fmt::format("FROM table_history({})", quote_value(name)));
    return end;
}

bool names_schema(const Tokens& tokens, size_t at) {
    if (at + 2 < tokens.size() && tokens[at + 1].is(".") && tokens[at + 2].kind != TokenKind::Number) return true;
    if (at == 0) return false;
    const auto& previous = tokens[at - 1];
    if (at == 1) return previous.is("USE");
    if (tokens[0].is("SHOW")) return previous.is("FROM") || previous.is("IN");
    return tokens[1].is("SCHEMA") && !tokens[0].is("SET") && (at == 2 || previous.is("EXISTS"));
}

// Of the call whose name is at that place.
size_t count_arguments(const Tokens& tokens, size_t at) {
    size_t count = is_at(tokens, at + 2, ")") ? 0 : 1;
    for (at += 2; at < tokens.size() && !tokens[at].is(")"); at = after_token(tokens, at))
        count += tokens[at].is(",") ? 1 : 0;
    return count;
}

// Calls as Spark writes them.
void respell_call(const Tokens& tokens, size_t at, Respelling& text) {
    const auto& name = tokens[at];
    if (name.is("current_timestamp") && is_at(tokens, at + 2, ")")) return text.replace(name, name, "now");
    const auto starts_with = [&](const char* word) { return is_at(tokens, at + 2, word); };
    if (name.is("array") && std::ranges::none_of(kQueryStarts, starts_with))
        return text.replace(name, name, "list_value");
    // In DuckDB, `a.f(b)` has two arguments. A name after these words is no call.
    const auto follows = [&](const char* word) { return at > 0 && tokens[at - 1].is(word); };
    if (spark_overload(name.text, 2).empty() ||
        std::ranges::any_of(std::array{".", "TABLE", "MACRO", "FUNCTION", "INTO", "VIEW", "EXISTS"}, follows))
        return;
    if (const auto overload = spark_overload(name.text, count_arguments(tokens, at)); !overload.empty())
        text.replace(name, name, overload);
}

std::string double_quoted(std::string_view backticked) {
    const auto name = duckdb::StringUtil::Replace(std::string(backticked.substr(1, backticked.size() - 2)), "``", "`");
    return '"' + duckdb::StringUtil::Replace(name, "\"", "\"\"") + '"';
}

}  // namespace

std::string to_duckdb_dialect(const std::string& statement) {
    auto tokens = tokenize(statement);
    Respelling quoted(statement);
    bool has_as_of_or_history = false;
    int64_t depth = 0;
    for (size_t at = 0; at < tokens.size(); ++at) {
        depth += tokens[at].nesting();
        if (depth > static_cast<int64_t>(kMaxStatementNesting)) {
            fail(duckdb::ExceptionType::PARSER, "the statement is nested deeper than the limit of {} levels",
                 kMaxStatementNesting);
        }
        if (tokens[at].kind == TokenKind::QuotedName && tokens[at].text.starts_with('`'))
            quoted.replace(tokens[at], tokens[at], double_quoted(tokens[at].text));
        if (tokens[at].kind != TokenKind::Word) continue;
        if (is_at(tokens, at + 1, "(")) respell_call(tokens, at, quoted);
        has_as_of_or_history |= tokens[at].is("OF") || tokens[at].is("HISTORY");
        if (tokens[at].is(kDefaultSchema) && names_schema(tokens, at))
            quoted.replace(tokens[at], tokens[at], quote_name(kDefaultSchema));
    }
    auto text = quoted.finish();
    if (!has_as_of_or_history) return text;
    tokens = tokenize(text);
    Respelling respelt(text);
    for (size_t at = 0; at < tokens.size();) {
        const size_t after_travel = respell_time_travel(tokens, at, respelt);
        at = after_travel > at ? after_travel : std::max(respell_history(tokens, at, respelt), at + 1);
    }
    return respelt.finish();
}

std::string number_parameters(const std::string& statement) {
    Respelling numbered(statement);
    size_t count = 0;
    for (const auto& token : tokenize(statement)) {
        if (token.is("?")) numbered.replace(token, token, fmt::format("${} ", ++count));
    }
    return numbered.finish();
}

void replace_in_place(std::string& statement, size_t start, size_t end, std::string_view word) {
    std::fill(std::ranges::copy(word, &statement[start]).out, &statement[end], ' ');
}

}  // namespace upwell
