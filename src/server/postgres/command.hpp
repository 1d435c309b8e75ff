// What the protocol needs to know of a statement before it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "sql/cursor.hpp"
#include "sql/respelling.hpp"

namespace upwell::server::postgres {

enum class Kind : uint8_t {
    Empty,
    // These three are the engine's. The second changes rows, and the third cannot be part of a transaction.
    Read,
    Write,
    SelfCommitting,

    Begin,
    Commit,
    Rollback,
    Savepoint,
    Release,
    Set,
    Reset,
    Discard,
    Prepare,
    Execute,
    Deallocate,
    Declare,
    Fetch,
    Move,
    Close,
};

struct Command {
    // As the engine spells it.
    std::string sql;
    Kind kind = Kind::Empty;
    // Of its CommandComplete, without a count.
    std::string tag;
    // Of a write: the table, as it is spelled.
    std::string target;
    // The numbers of those that it names.
    std::set<size_t> parameters;
    // False if it certainly gives none.
    bool may_give_rows = false;
};

// Of one statement, or of none.
Command classify(const std::string& statement);

// The n of a `$n` that starts at that place.
std::optional<size_t> parameter_at(const Tokens& tokens, size_t at);

// In lower case unless it has quotes.
std::string read_identifier(TokenCursor& cursor);

}  // namespace upwell::server::postgres
