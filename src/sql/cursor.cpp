#include "sql/cursor.hpp"

#include <duckdb/common/string_util.hpp>
#include <duckdb/parser/query_error_context.hpp>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {

size_t TokenCursor::match(std::string_view phrase) const {
    size_t at = next_;
    for (const auto word : std::views::split(phrase, ' ')) {
        if (at == tokens_.size() || !tokens_[at].is({word.begin(), word.end()})) return 0;
        ++at;
    }
    return at - next_;
}

bool TokenCursor::accept(std::string_view phrase) {
    const size_t length = match(phrase);
    next_ += length;
    return length > 0;
}

void TokenCursor::expect(std::string_view phrase) {
    if (!accept(phrase)) fail_expecting(phrase);
}

void TokenCursor::expect_end() const {
    if (!at_end()) fail_expecting("the end of the statement");
}

void TokenCursor::skip() {
    for (int depth = 0; !at_end();) {
        depth += tokens_[next_++].nesting();
        if (depth <= 0) return;
    }
}

std::string TokenCursor::unquote() {
    const auto text = tokens_[next_++].text;
    const std::string quote(1, text.front());
    return duckdb::StringUtil::Replace(std::string(text.substr(1, text.size() - 2)), quote + quote, quote);
}

std::string TokenCursor::name() {
    if (next_is(TokenKind::Word)) return std::string(tokens_[next_++].text);
    if (!next_is(TokenKind::QuotedName) || tokens_[next_].text.size() == 2) fail_expecting("a name");
    return unquote();
}

QualifiedName TokenCursor::qualified_name() {
    QualifiedName result{.offset = offset()};
    result.name = name();
    while (result.database.empty() && accept(".")) {
        result.database = std::exchange(result.schema, std::exchange(result.name, name()));
    }
    return result;
}

std::vector<std::string> TokenCursor::names() {
    std::vector<std::string> result;
    list([&] { result.push_back(name()); });
    return result;
}

void TokenCursor::list(const std::function<void()>& item) {
    expect("(");
    do {
        item();
    } while (accept(","));
    expect(")");
}

std::string TokenCursor::until(std::string_view phrase, std::string_view what) {
    const size_t first = next_;
    while (!at_end() && !peek(",") && !peek(")") && !peek(phrase)) skip();
    if (next_ == first) fail_expecting(what);
    return statement_.substr(tokens_[first].offset, tokens_[next_ - 1].end() - tokens_[first].offset);
}

std::string TokenCursor::setting() {
    if (next_is(TokenKind::String)) return string();
    if (next_is(TokenKind::QuotedName)) return unquote();
    std::string text = accept("-") ? "-" : "";
    while (true) {
        if (!next_is(TokenKind::Word) && !next_is(TokenKind::Number)) fail_expecting("text in single quotes");
        text += tokens_[next_++].text;
        if (!accept(".")) return text;
        text += '.';
    }
}

std::string TokenCursor::string() {
    if (!next_is(TokenKind::String) || !tokens_[next_].text.starts_with('\'')) fail_expecting("text in single quotes");
    return unquote();
}

int64_t TokenCursor::integer() {
    const auto number = whole_number(next_is(TokenKind::Number) ? tokens_[next_].text : "");
    if (!number) fail_expecting("a whole number");
    ++next_;
    return *number;
}

std::string TokenCursor::rest(std::string_view what) {
    if (at_end()) fail_expecting(what);
    auto text = statement_.substr(offset());
    next_ = tokens_.size();
    return text;
}

void TokenCursor::fail_expecting(std::string_view what) const {
    const auto place = at_end() ? "at end of input" : fmt::format("at or near \"{}\"", tokens_[next_].text);
    fail_at(offset(), duckdb::ExceptionType::PARSER, fmt::format("syntax error {}: expected {}", place, what));
}

void TokenCursor::fail_at(size_t offset, duckdb::ExceptionType type, const std::string& message) const {
    // DuckDB shows no place that is past the last character.
    raise_error(type, duckdb::QueryErrorContext::Format(statement_ + " ", message, offset));
}

}  // namespace upwell
