#include "server/postgres/command.hpp"

#include <algorithm>
#include <array>
#include <duckdb/common/string_util.hpp>

#include "base/text.hpp"
#include "server/postgres/dialect.hpp"
#include "server/postgres/errors.hpp"
#include "server/postgres/settings.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::StringUtil;

struct Verb {
    std::string_view word;
    Kind kind;
    // Empty if it is the word.
    std::string_view tag;
};

// A statement that starts with none of these is a query.
constexpr auto kVerbs = std::to_array<Verb>({
    {"INSERT", Kind::Write},
    {"UPDATE", Kind::Write},
    {"DELETE", Kind::Write},
    {"MERGE", Kind::Write},
    {"COPY", Kind::Write},
    {"TRUNCATE", Kind::Write, "TRUNCATE TABLE"},
    {"CREATE", Kind::SelfCommitting},
    {"ALTER", Kind::SelfCommitting},
    {"DROP", Kind::SelfCommitting},
    {"UNDROP", Kind::SelfCommitting},
    {"REFRESH", Kind::SelfCommitting},
    {"COMMENT", Kind::SelfCommitting},
    {"RESTORE", Kind::SelfCommitting},
    {"OPTIMIZE", Kind::SelfCommitting},
    {"VACUUM", Kind::SelfCommitting},
    {"SHOW", Kind::Read},
    {"EXPLAIN", Kind::Read},
    {"USE", Kind::Set, "SET"},
    {"ENABLE", Kind::Set, "SET"},
    {"DISABLE", Kind::Set, "SET"},
    {"SET", Kind::Set},
    {"RESET", Kind::Reset},
    {"BEGIN", Kind::Begin},
    {"START", Kind::Begin, "START TRANSACTION"},
    {"COMMIT", Kind::Commit},
    {"END", Kind::Commit, "COMMIT"},
    {"ROLLBACK", Kind::Rollback},
    {"ABORT", Kind::Rollback, "ROLLBACK"},
    {"SAVEPOINT", Kind::Savepoint},
    {"RELEASE", Kind::Release},
    {"DISCARD", Kind::Discard, "DISCARD ALL"},
    {"PREPARE", Kind::Prepare},
    {"EXECUTE", Kind::Execute},
    {"DEALLOCATE", Kind::Deallocate},
    {"DECLARE", Kind::Declare, "DECLARE CURSOR"},
    {"FETCH", Kind::Fetch},
    {"MOVE", Kind::Move},
    {"CLOSE", Kind::Close, "CLOSE CURSOR"},
});

bool is_any_at(const Tokens& tokens, size_t at, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_at(tokens, at, word); });
}

Verb verb_at(const Tokens& tokens, size_t at) {
    const auto* found = std::ranges::find_if(kVerbs, [&](const Verb& verb) { return is_at(tokens, at, verb.word); });
    return found != kVerbs.end() ? *found : Verb{"SELECT", Kind::Read};
}

// The place of the word that says what the statement at that place does.
size_t after_with(const Tokens& tokens, size_t at) {
    if (!is_at(tokens, at, "WITH")) return at;
    for (; at < tokens.size(); at = after_token(tokens, at)) {
        if (tokens[at - (at > 0 ? 1 : 0)].is(")") && !is_any_at(tokens, at, {",", "AS", "USING"})) break;
    }
    return at;
}

// With ANALYZE, which may be among its options, EXPLAIN runs the statement.
Kind kind_of_explain(const Tokens& tokens) {
    const size_t end = is_at(tokens, 1, "(") ? after_token(tokens, 1) : 2;
    for (size_t at = 1; at < end; ++at) {
        if (!is_any_at(tokens, at, {"ANALYZE", "ANALYSE"})) continue;
        const auto kind = verb_at(tokens, after_with(tokens, is_at(tokens, end, "VERBOSE") ? end + 1 : end)).kind;
        return kind == Kind::Read || kind == Kind::SelfCommitting ? kind : Kind::Write;
    }
    return Kind::Read;
}

// Such as " MATERIALIZED VIEW".
std::string object_words(const Tokens& tokens) {
    size_t at = 1;
    while (is_any_at(tokens, at, {"OR", "REPLACE", "REFRESH", "TEMP", "TEMPORARY", "EXTERNAL"})) ++at;
    if (is_any_at(tokens, at, {"MATERIALIZED", "DYNAMIC"})) return " MATERIALIZED VIEW";
    if (!is_any_at(tokens, at, {"TABLE", "VIEW", "SCHEMA", "MACRO", "FUNCTION", "TYPE", "SEQUENCE", "VCLUSTER"}))
        return "";
    return " " + StringUtil::Upper(std::string(tokens[at].text));
}

std::string target_after(const Tokens& tokens, size_t at) {
    while (is_any_at(tokens, ++at, {"OR", "REPLACE", "IGNORE", "INTO", "OVERWRITE", "FROM", "TABLE"})) {
    }
    std::string target;
    for (; at < tokens.size(); at += 2) {
        target += tokens[at].text;
        if (!is_at(tokens, at + 1, ".")) break;
    }
    return StringUtil::Lower(StringUtil::Replace(target, "\"", ""));
}

}  // namespace

Command classify(const std::string& statement) {
    const auto tokens = tokenize(statement);
    if (tokens.empty()) return {};
    const size_t start = after_with(tokens, 0);
    const auto verb = verb_at(tokens, start);
    Command command{.kind = verb.kind, .tag = std::string(verb.tag.empty() ? verb.word : verb.tag)};
    if (verb.word == "EXPLAIN") command.kind = kind_of_explain(tokens);
    if (verb.kind == Kind::SelfCommitting) command.tag += object_words(tokens);
    if (verb.kind == Kind::Write) command.target = target_after(tokens, start);
    command.may_give_rows = verb.kind == Kind::Read || verb.kind == Kind::SelfCommitting;
    for (size_t at = 0; at < tokens.size() && verb.kind != Kind::Prepare; ++at) {
        if (const auto number = parameter_at(tokens, at)) command.parameters.insert(*number);
        command.may_give_rows |= verb.kind == Kind::Write && tokens[at].is("RETURNING");
    }
    if (verb.word == "COPY" && std::ranges::any_of(tokens, [](auto& at) { return at.is("STDIN") || at.is("STDOUT"); }))
        refuse(sqlstate::kNotSupported, "COPY from STDIN or to STDOUT is not supported; use INSERT or SELECT");

    const auto shown = verb.word == "SHOW" ? query_for_show(statement) : std::nullopt;
    command.sql = shown ? *shown : verb.kind == Kind::Read ? respell_query(statement) : respell_literals(statement);
    return command;
}

std::optional<size_t> parameter_at(const Tokens& tokens, size_t at) {
    if (!is_at(tokens, at, "$") || at + 1 == tokens.size() || tokens[at + 1].kind != TokenKind::Number)
        return std::nullopt;
    const auto number = whole_number(tokens[at + 1].text).value_or(0);
    if (number < 1 || number > UINT16_MAX) refuse("42P02", "there is no parameter ${}", tokens[at + 1].text);
    return number;
}

std::string read_identifier(TokenCursor& cursor) {
    return cursor.next_is(TokenKind::Word) ? StringUtil::Lower(cursor.name()) : cursor.name();
}

}  // namespace upwell::server::postgres
