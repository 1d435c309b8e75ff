// Changing a statement's text token by token.
#pragma once

#include "sql/tokens.hpp"

namespace upwell {

using Tokens = std::vector<Token>;

// Builds a text from another and replacements of its parts, which come in order.
class Respelling {
public:
    explicit Respelling(const std::string& text) : text_(text) {}

    void replace(const Token& first, const Token& last, std::string_view with) {
        result_.append(text_, copied_, first.offset - copied_).append(with);
        copied_ = last.end();
    }
    std::string_view between(const Token& first, const Token& last) const {
        return std::string_view(text_).substr(first.offset, last.end() - first.offset);
    }
    std::string finish() { return std::move(result_.append(text_, copied_)); }

private:
    const std::string& text_;
    std::string result_;
    size_t copied_ = 0;
};

inline bool is_at(const Tokens& tokens, size_t at, std::string_view word) {
    return at < tokens.size() && tokens[at].is(word);
}

// The place after the token, or after all that it encloses.
inline size_t after_token(const Tokens& tokens, size_t at) {
    for (int depth = 0; at < tokens.size();) {
        depth += tokens[at++].nesting();
        if (depth <= 0) break;
    }
    return at;
}

}  // namespace upwell
