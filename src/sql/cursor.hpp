#pragma once

#include <duckdb/common/exception.hpp>
#include <functional>

#include "sql/tokens.hpp"

namespace upwell {

// A name as a statement has it. The parts that it leaves out are empty.
struct QualifiedName {
    std::string database;
    std::string schema;
    std::string name;
    // In bytes from the start of the statement.
    size_t offset = 0;
};

// Reads one of our own statements from left to right. A phrase is keywords and symbols with spaces between them, such
// as "IF NOT EXISTS". Errors point into the statement.
class TokenCursor {
public:
    // The text outlives the cursor.
    explicit TokenCursor(const std::string& statement) : statement_(statement), tokens_(tokenize(statement)) {}

    const std::string& statement() const { return statement_; }
    bool at_end() const { return next_ == tokens_.size(); }
    // Of the next token, or of the end.
    size_t offset() const { return at_end() ? statement_.size() : tokens_[next_].offset; }

    bool peek(std::string_view phrase) const { return match(phrase) > 0; }
    bool next_is(TokenKind kind, size_t ahead = 0) const {
        return next_ + ahead < tokens_.size() && tokens_[next_ + ahead].kind == kind;
    }
    // Moves past the phrase if it is next.
    bool accept(std::string_view phrase);
    void expect(std::string_view phrase);
    void expect_end() const;
    // Moves past the next token, or past all that it encloses if it is a parenthesis or a bracket.
    void skip();

    // With or without quotes.
    std::string name();
    QualifiedName qualified_name();
    // In parentheses, with commas between them.
    std::vector<std::string> names();
    // Reads a list in parentheses, calling `item` at the start of each.
    void list(const std::function<void()>& item);
    // Up to a comma or a closing parenthesis, or to the phrase or the end. It is not nothing; `what` is for the error.
    std::string until(std::string_view phrase, std::string_view what);
    // In either kind of quotes, or words and numbers with dots between them.
    std::string setting();
    // Of a literal in single quotes.
    std::string string();
    int64_t integer();
    // All that is left, which is not nothing. `what` is for the error.
    std::string rest(std::string_view what);

    // A syntax error at the next token.
    [[noreturn]] void fail_expecting(std::string_view what) const;
    [[noreturn]] void fail_at(size_t offset, duckdb::ExceptionType type, const std::string& message) const;

private:
    // How many tokens the phrase has, or zero if it is not next.
    size_t match(std::string_view phrase) const;
    std::string unquote();

    const std::string& statement_;
    std::vector<Token> tokens_;
    size_t next_ = 0;
};

}  // namespace upwell
