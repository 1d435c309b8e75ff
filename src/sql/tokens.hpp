// The lexical structure of DuckDB's SQL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace upwell {

enum class TokenKind : uint8_t {
    Word,        // a keyword or a name without quotes
    QuotedName,  // "name" or `name`
    String,      // 'text', E'text' or $tag$text$tag$
    Number,
    Symbol,    // one character
    Unclosed,  // a quote or a comment that runs to the end of the text
};

struct Token {
    TokenKind kind = TokenKind::Symbol;
    // In bytes from the start of the text.
    size_t offset = 0;
    // As written.
    std::string_view text;

    size_t end() const { return offset + text.size(); }
    // Whether it is this keyword, in any case, or this symbol.
    bool is(std::string_view word) const;
    // 1 if it opens parentheses, brackets or braces, -1 if it closes them, and otherwise 0.
    int nesting() const {
        if (kind != TokenKind::Symbol) return 0;
        return text == "(" || text == "[" || text == "{" ? 1 : text == ")" || text == "]" || text == "}" ? -1 : 0;
    }
};

// Without white space and comments. Never fails. The tokens point into the text.
std::vector<Token> tokenize(std::string_view text);

}  // namespace upwell
