// Runs a connection's statements: PostgreSQL's own here, and the rest in the engine.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/access.hpp"
#include "server/postgres/named.hpp"
#include "server/postgres/prepared.hpp"
#include "server/postgres/startup.hpp"
#include "server/postgres/transaction.hpp"

namespace upwell::server::postgres {

// A client that has proved who it is.
struct Login {
    std::shared_ptr<SharedLake> lake;
    User user;
    CancelKey key;
    Greeting greeting;
};

struct Outcome {
    // Without the count.
    std::string tag;
    // The rows that were changed, or at most how many are still to be sent.
    uint64_t count = 0;
    // Null if it gives none. FETCH shares its cursor's.
    std::shared_ptr<Rows> rows;
    // For a client that names no format.
    Format format = Format::Text;
};

// A statement with its values, or a cursor.
struct Portal {
    std::shared_ptr<Prepared> statement;
    Parameters parameters;
    // Of the columns: none, one for all, or one each.
    std::vector<Format> formats;
    // Once it has run.
    std::optional<Outcome> outcome;
    // Once it has been described.
    std::optional<Heading> heading;
    // WITH HOLD.
    bool outlives_transaction = false;
};

class Backend {
public:
    // Opens the session. It and the output, which gets warnings, outlive this.
    Backend(WatchedSession& session, std::string& output, Login login);

    Named<Prepared>& statements() { return statements_; }
    Named<Portal>& portals() { return portals_; }
    Settings& settings() { return settings_; }
    Transaction& transaction() { return transaction_; }

    // Throws if the transaction has failed, unless the command ends it.
    void admit(const Command& command) const;
    Heading describe(Prepared& statement);
    Outcome run(const Command& command, const Parameters& parameters, Position position);
    void end_batch();

private:
    Outcome run_in_engine(const Command& command, const Parameters& parameters, Position position);
    Outcome end_transaction(const Command& command, TokenCursor& cursor);
    bool set(TokenCursor& cursor);
    Outcome discard(TokenCursor& cursor);
    void prepare(TokenCursor& cursor);
    Outcome execute(TokenCursor& cursor, Position position);
    Outcome deallocate(TokenCursor& cursor);
    void declare(TokenCursor& cursor, const Parameters& parameters);
    Outcome fetch(TokenCursor& cursor);
    Outcome move(TokenCursor& cursor);
    void close(TokenCursor& cursor);
    void close_portals();

    Login login_;
    WatchedSession& session_;
    Settings settings_;
    Transaction transaction_;
    Named<Prepared> statements_{
        {"prepared statement", sqlstate::kNoSuchStatement, sqlstate::kDuplicateStatement, 10'000}};
    Named<Portal> portals_{{"cursor", sqlstate::kNoSuchCursor, sqlstate::kDuplicateCursor, 1000}};
};

}  // namespace upwell::server::postgres
