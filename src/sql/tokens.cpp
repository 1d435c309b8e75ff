#include "sql/tokens.hpp"

#include <algorithm>
#include <duckdb/common/string_util.hpp>

#include "sql/session.hpp"

namespace upwell {
namespace {

using duckdb::StringUtil;

constexpr size_t kUnclosed = std::string_view::npos;

bool starts_word(char letter) {
    return StringUtil::CharacterIsAlpha(letter) || letter == '_' || static_cast<unsigned char>(letter) >= 0x80;
}

bool continues_tag(char letter) { return starts_word(letter) || StringUtil::CharacterIsDigit(letter); }

bool continues_word(char letter) { return continues_tag(letter) || letter == '$'; }

// Each of these takes text that starts with its construct, and returns that construct's length.

size_t run_length(std::string_view text, size_t start, bool (*belongs)(char)) {
    return std::find_if_not(text.begin() + start, text.end(), belongs) - text.begin();
}

size_t block_comment_length(std::string_view text) {
    size_t depth = 0;
    for (size_t at = 0; at + 1 < text.size(); ++at) {
        const auto pair = text.substr(at, 2);
        if (pair != "/*" && pair != "*/") continue;
        depth = pair == "/*" ? depth + 1 : depth - 1;
        ++at;
        if (depth == 0) return at + 1;
    }
    return kUnclosed;
}

// The quote opens at `start`. Only an E'...' string, which has a prefix, knows backslashes.
size_t quoted_length(std::string_view text, size_t start) {
    const char quote = text[start];
    for (size_t at = start + 1; at < text.size(); ++at) {
        const bool doubled = text[at] == quote && at + 1 < text.size() && text[at + 1] == quote;
        if (doubled || (start > 0 && text[at] == '\\')) {
            ++at;
        } else if (text[at] == quote) {
            return at + 1;
        }
    }
    return kUnclosed;
}

// Zero if the dollar sign opens no string.
size_t dollar_quoted_length(std::string_view text) {
    const size_t tag_end = text.size() > 1 && starts_word(text[1]) ? run_length(text, 1, continues_tag) : 1;
    if (tag_end == text.size() || text[tag_end] != '$') return 0;
    const auto tag = text.substr(0, tag_end + 1);
    const size_t closing = text.find(tag, tag.size());
    return closing == std::string_view::npos ? kUnclosed : closing + tag.size();
}

size_t number_length(std::string_view text) {
    return run_length(
        text, 0, [](char letter) { return StringUtil::CharacterIsDigit(letter) || letter == '.' || letter == '_'; });
}

size_t blank_length(std::string_view text) {
    if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
    if (text.starts_with("/*")) return block_comment_length(text);
    for (const std::string_view space : {"\xEF\xBB\xBF", "\xC2\xA0"}) {
        if (text.starts_with(space)) return space.size();
    }
    return run_length(text, 0, StringUtil::CharacterIsSpace);
}

std::pair<TokenKind, size_t> first_token(std::string_view text) {
    const char first = text.front();
    if (first == '"' || first == '`') return {TokenKind::QuotedName, quoted_length(text, 0)};
    if (first == '\'') return {TokenKind::String, quoted_length(text, 0)};
    if (text.starts_with("E'") || text.starts_with("e'")) return {TokenKind::String, quoted_length(text, 1)};
    if (starts_word(first)) return {TokenKind::Word, run_length(text, 0, continues_word)};
    if (StringUtil::CharacterIsDigit(first)) return {TokenKind::Number, number_length(text)};
    if (const size_t length = first == '$' ? dollar_quoted_length(text) : 0) return {TokenKind::String, length};
    return {TokenKind::Symbol, 1};
}

}  // namespace

bool Token::is(std::string_view word) const {
    return (kind == TokenKind::Word || kind == TokenKind::Symbol) &&
           StringUtil::CIEquals(text.data(), text.size(), word.data(), word.size());
}

std::vector<Token> tokenize(std::string_view text) {
    std::vector<Token> tokens;
    for (size_t offset = 0; offset < text.size();) {
        const auto rest = text.substr(offset);
        const size_t blank = blank_length(rest);
        if (blank != 0 && blank != kUnclosed) {
            offset += blank;
            continue;
        }
        const auto [kind, length] = blank == kUnclosed ? std::pair(TokenKind::Unclosed, kUnclosed) : first_token(rest);
        tokens.push_back({length == kUnclosed ? TokenKind::Unclosed : kind, offset, rest.substr(0, length)});
        offset = tokens.back().end();
    }
    return tokens;
}

std::vector<std::string> split_statements(const std::string& script) {
    std::vector<std::string> statements;
    const auto tokens = tokenize(script);
    for (auto first = tokens.begin(); first != tokens.end();) {
        const auto stop = std::find_if(first, tokens.end(), [](const Token& token) { return token.is(";"); });
        if (stop != first) statements.push_back(script.substr(first->offset, std::prev(stop)->end() - first->offset));
        first = stop == tokens.end() ? stop : std::next(stop);
    }
    return statements;
}

bool ends_statement(const std::string& text) {
    const auto tokens = tokenize(text);
    return !tokens.empty() && tokens.back().is(";");
}

}  // namespace upwell
