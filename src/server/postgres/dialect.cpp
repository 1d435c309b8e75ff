#include "server/postgres/dialect.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "server/postgres/bytea.hpp"
#include "server/postgres/catalog_views.hpp"
#include "server/postgres/decode.hpp"
#include "server/postgres/settings.hpp"
#include "sql/cursor.hpp"
#include "sql/dialect.hpp"
#include "sql/respelling.hpp"

namespace upwell::server::postgres {
namespace {

// Looks at one place of a statement. Its replacements end before the place that the next look starts at.
class Place {
public:
    Place(const Tokens& tokens, size_t at, Respelling& text) : tokens_(tokens), at_(at), text_(text) {}

    // Places are counted from this one. Beyond the ends there is an empty token.
    const Token& operator[](int ahead) const {
        static constexpr Token kNothing;
        return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : kNothing;
    }
    bool is_any(int ahead, std::initializer_list<std::string_view> words) const {
        return std::ranges::any_of(words, [&](std::string_view word) { return (*this)[ahead].is(word); });
    }
    bool is_cast(int ahead) const { return (*this)[ahead].is(":") && (*this)[ahead + 1].is(":"); }
    // The place after that token and all that it encloses.
    int after(int ahead) const { return static_cast<int>(after_token(tokens_, at_ + ahead) - at_); }
    std::string_view text(int first, int end) const { return text_.between((*this)[first], (*this)[end - 1]); }

    // Of that many tokens from here, which it returns.
    int replace(int count, std::string_view with) const {
        text_.replace((*this)[0], (*this)[count - 1], with);
        return count;
    }

private:
    const Tokens& tokens_;
    size_t at_;
    Respelling& text_;
};

// The rule returns how many tokens it has replaced.
template <class Rule>
std::string respell(const std::string& statement, Rule rule) {
    const auto tokens = tokenize(statement);
    Respelling text(statement);
    for (size_t at = 0; at < tokens.size();) at += std::max(1, rule(Place(tokens, at, text)));
    return text.finish();
}

std::string contents(const Token& string) { return TokenCursor(std::string(string.text)).string(); }

std::string list_sql(const duckdb::Value& value) {
    if (value.IsNull()) return "NULL";
    if (!value.type().IsNested()) return quote_value(value.ToString());
    std::vector<std::string> elements;
    for (const auto& element : duckdb::ListValue::GetChildren(value)) elements.push_back(list_sql(element));
    return fmt::format("[{}]", fmt::join(elements, ", "));
}

int literal(const Place& place) {
    const auto text = place[0].text;
    if (place[0].kind != TokenKind::String) return 0;
    if (place.is_cast(1) && place[3].is("bytea") && is_hex_bytea(text.substr(1, text.size() - 2)))
        return place.replace(1, fmt::format("unhex('{}')", text.substr(3, text.size() - 4)));
    const bool is_array = (place.is_cast(1) && place[4].is("[")) ||
                          (place.is_any(-2, {"ANY", "ALL"}) && place[-1].is("(") && place[1].is(")"));
    return text.starts_with("'{") && is_array ? place.replace(1, list_sql(parse_array(contents(place[0])))) : 0;
}

// The engine keeps functions, types, operators and collations in another schema.
int qualifier(const Place& place) {
    if (place[0].is("OPERATOR") && place[1].is("(") && place[2].is("pg_catalog") && place.after(1) > 5)
        return place.replace(place.after(1), fmt::format(" {} ", place.text(4, place.after(1) - 1)));
    if (place[0].is("COLLATE") && place[1].is("pg_catalog") && place[3].is("default")) return place.replace(4, "");
    if (!place[0].is("pg_catalog") || !place[1].is(".")) return 0;
    return place[3].is("(") || place.is_cast(-2) || place[-1].is("AS") ? place.replace(2, "") : 0;
}

// Follows the outer select list, to give a column the name that it would have had.
class ConnectionFunctions {
public:
    int operator()(const Place& place) {
        depth_ += place[0].nesting();
        if (depth_ == 0 && place.is_any(0, {"SELECT", "FROM"})) is_in_list_ = place[0].is("SELECT");
        if (place.is_any(-1, {".", "AS"})) return 0;
        if (place[0].is("version") && place[1].is("(") && place[2].is(")")) return replace(place, 3, "pg_version()");
        if (place.is_any(0, {"current_user", "session_user", "current_role"}) && !place[1].is("("))
            return replace(place, 1, setting_sql("session_authorization"));
        if (place[0].is("current_setting") && place[1].is("(") && place[2].text.starts_with('\'') && place[3].is(")") &&
            is_setting(contents(place[2])))
            return replace(place, 4, setting_sql(contents(place[2])));
        return 0;
    }

private:
    int replace(const Place& place, int count, const std::string& with) const {
        const bool is_column = depth_ == 0 && is_in_list_ && place.is_any(-1, {"SELECT", ","}) &&
                               (place[count].text.empty() || place.is_any(count, {",", "FROM"}));
        return place.replace(count, is_column ? fmt::format("{} AS \"{}\"", with, place[0].text) : with);
    }

    int depth_ = 0;
    bool is_in_list_ = false;
};

// The place after a literal or a parameter and its cast, or zero if something else is there.
int after_pattern(const Place& place, int ahead) {
    if (place[ahead].is("$")) {
        ++ahead;
    } else if (place[ahead].kind != TokenKind::String) {
        return 0;
    }
    const int end = place.is_cast(ahead + 1) ? ahead + 4 : ahead + 1;
    return place[end - 1].text.empty() || place[end].is("|") ? 0 : end;
}

int pattern(const Place& place) {
    if (place.is_any(0, {"LIKE", "ILIKE"})) {
        const int end = after_pattern(place, 1);
        if (end == 0 || place[end].is("ESCAPE")) return 0;
        return place.replace(end, fmt::format("{} ESCAPE '\\'", place.text(0, end)));
    }
    if (!place[0].is("~") || place[-1].is("~")) return 0;
    // The engine's operator matches the whole text, and PostgreSQL's any part.
    const int start = place[1].is("*") ? 2 : 1;
    const int end = after_pattern(place, start);
    if (end == 0) return 0;
    return place.replace(
        end, fmt::format("~ ('(?s{}).*(?:' || {} || ').*')", start == 2 ? "i" : "", place.text(start, end)));
}

int catalog_habit(const Place& place) {
    // These count from zero.
    if (place.is_any(0, {"indkey", "indoption", "i_indoption", "indclass", "proargtypes"}) && place[1].is("["))
        return place.replace(2, fmt::format("{}[1 + ", place[0].text));
    if (place[0].text == "'{0}'" && place[-1].is("=")) return place.replace(1, "[0]");
    if (place[0].text.starts_with("'pg_catalog.") && place.is_cast(1))
        return place.replace(1, fmt::format("'{}", place[0].text.substr(place[0].text.find('.') + 1)));
    if (place[0].is("current_setting") && place[2].is("$")) return place.replace(1, "pg_setting");
    if (place[0].is("json_build_object")) return place.replace(1, "json_object");
    // In a select list it gives rows, not a list.
    if (place.is_any(-1, {"SELECT", ","}) && place[0].is("generate_series") && place[1].is("("))
        return place.replace(place.after(1), fmt::format("unnest({})", place.text(0, place.after(1))));
    // The alias of a function that gives one column names that column too.
    if (place[-1].is("FROM") && place.is_any(0, {"unnest", "generate_series"}) && place[1].is("(")) {
        const int alias = place.after(1) + (place[place.after(1)].is("AS") ? 1 : 0);
        if (place[alias].kind == TokenKind::Word && place.is_any(alias + 1, {")", "WHERE"}))
            return place.replace(alias + 1, fmt::format("{}({})", place.text(0, alias + 1), place[alias].text));
    }
    return pattern(place);
}

bool names_catalog(const Token& token) {
    return token.is("pg_catalog") || token.is("information_schema") || is_catalog_relation(token);
}

}  // namespace

std::string respell_literals(const std::string& statement) { return respell(statement, literal); }

std::string respell_query(const std::string& statement) {
    const auto text = respell(respell_literals(respell(statement, qualifier)), ConnectionFunctions());
    // The engine's own pass refuses deep nesting, over which these rules would take quadratic time.
    return std::ranges::any_of(tokenize(text), names_catalog) ? respell(to_duckdb_dialect(text), catalog_habit) : text;
}

}  // namespace upwell::server::postgres
