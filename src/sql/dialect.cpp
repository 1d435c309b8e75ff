#include "sql/dialect.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/object.hpp"
#include "sql/tokens.hpp"

namespace upwell {
namespace {

bool names_schema(const std::vector<Token>& tokens, size_t at) {
    if (at + 2 < tokens.size() && tokens[at + 1].is(".") && tokens[at + 2].kind != TokenKind::Number) return true;
    if (at == 0) return false;
    const auto& previous = tokens[at - 1];
    if (at == 1) return previous.is("USE");
    if (tokens[0].is("SHOW")) return previous.is("FROM") || previous.is("IN");
    return tokens[1].is("SCHEMA") && !tokens[0].is("SET") && (at == 2 || previous.is("EXISTS"));
}

}  // namespace

std::string quote_default_schema(const std::string& statement) {
    const auto tokens = tokenize(statement);
    std::string result;
    size_t copied = 0;
    for (size_t at = 0; at < tokens.size(); ++at) {
        if (!tokens[at].is(kDefaultSchema) || !names_schema(tokens, at)) continue;
        result.append(statement, copied, tokens[at].offset - copied).append(quote_name(kDefaultSchema));
        copied = tokens[at].end();
    }
    return result.append(statement, copied);
}

void replace_in_place(std::string& statement, size_t start, size_t end, std::string_view word) {
    std::fill(std::ranges::copy(word, &statement[start]).out, &statement[end], ' ');
}

}  // namespace upwell
