#include "server/postgres/backend.hpp"

namespace upwell::server::postgres {
namespace {

WatchedSession& opened(WatchedSession& session, const Login& login) {
    session.replace(std::make_unique<Session>(login.lake, login.user.role));
    return session;
}

void skip_noise(TokenCursor& cursor) {
    if (!cursor.accept("WORK")) cursor.accept("TRANSACTION");
}

std::string last_name(TokenCursor& cursor) {
    auto name = read_identifier(cursor);
    cursor.expect_end();
    return name;
}

std::string savepoint_name(TokenCursor& cursor) {
    cursor.accept("SAVEPOINT");
    return last_name(cursor);
}

uint64_t read_fetch_count(TokenCursor& cursor) {
    for (const auto* word : {"PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE", "BACKWARD", "-", "FORWARD -"}) {
        if (cursor.peek(word)) refuse(sqlstate::kNotSupported, "a cursor can only move forward, by a count of rows");
    }
    if (!cursor.accept("NEXT")) cursor.accept("FORWARD");
    const uint64_t count = cursor.accept("ALL") ? kAllRows : cursor.next_is(TokenKind::Number) ? cursor.integer() : 1;
    if (!cursor.accept("FROM")) cursor.accept("IN");
    return count;
}

// Of a list in parentheses, if one is next.
std::vector<std::string> read_items(TokenCursor& cursor, std::string_view what) {
    std::vector<std::string> items;
    if (cursor.peek("(")) cursor.list([&] { items.push_back(cursor.until(",", what)); });
    return items;
}

}  // namespace

Backend::Backend(WatchedSession& session, std::string& output, Login login)
    : login_(std::move(login)),
      session_(opened(session, login_)),
      settings_(session, login_.greeting, login_.key.id),
      transaction_(session, settings_, output) {}

void Backend::admit(const Command& command) const {
    const bool ends_it = command.kind == Kind::Commit || command.kind == Kind::Rollback || command.kind == Kind::Empty;
    if (transaction_.status() != Status::Failed || ends_it) return;
    refuse(sqlstate::kFailedTransaction,
           "current transaction is aborted, commands ignored until end of transaction block");
}

Heading Backend::describe(Prepared& statement) {
    const auto& command = statement.command();
    admit(command);
    TokenCursor cursor(command.sql);
    cursor.skip();
    if (command.kind == Kind::Fetch) return fetch(cursor).rows->heading();
    if (command.kind == Kind::Execute) return Prepared(*statements_.at(read_identifier(cursor))).describe(session_);
    return statement.describe(session_);
}

Outcome Backend::run(const Command& command, const Parameters& parameters, Position position) {
    admit(command);
    if (command.kind == Kind::Read || command.kind == Kind::Write || command.kind == Kind::SelfCommitting)
        return run_in_engine(command, parameters, position);
    TokenCursor cursor(command.sql);
    cursor.skip();
    switch (command.kind) {
        case Kind::Begin:
            skip_noise(cursor);
            transaction_.begin(cursor);
            break;
        case Kind::Commit:
        case Kind::Rollback: return end_transaction(command, cursor);
        case Kind::Savepoint: transaction_.save(last_name(cursor)); break;
        case Kind::Release: transaction_.release(savepoint_name(cursor)); break;
        case Kind::Set:
            if (!TokenCursor(command.sql).peek("SET") || !set(cursor)) session_->execute(command.sql, parameters);
            break;
        case Kind::Reset:
            if (!settings_.run_reset(cursor)) session_->execute(command.sql);
            break;
        case Kind::Discard: return discard(cursor);
        case Kind::Prepare: prepare(cursor); break;
        case Kind::Execute: return execute(cursor, position);
        case Kind::Deallocate: return deallocate(cursor);
        case Kind::Declare: declare(cursor, parameters); break;
        case Kind::Fetch: return fetch(cursor);
        case Kind::Move: return move(cursor);
        case Kind::Close: close(cursor); break;
        default: break;
    }
    return {command.tag};
}

Outcome Backend::run_in_engine(const Command& command, const Parameters& parameters, Position position) {
    transaction_.prepare_for(command, position);
    settings_.publish();
    auto result = session_->execute(command.sql, parameters);
    transaction_.record(command);
    const auto gives = result->properties.return_type;
    if (gives == duckdb::StatementReturnType::QUERY_RESULT)
        return {command.tag, kAllRows, std::make_shared<Rows>(std::move(result))};
    if (gives != duckdb::StatementReturnType::CHANGED_ROWS || result->RowCount() == 0) return {command.tag};
    return {command.tag, result->GetValue(0, 0).GetValue<uint64_t>()};
}

Outcome Backend::end_transaction(const Command& command, TokenCursor& cursor) {
    skip_noise(cursor);
    if (command.kind == Kind::Rollback && cursor.accept("TO")) {
        transaction_.roll_back_to(savepoint_name(cursor));
        return {command.tag};
    }
    cursor.accept("AND NO CHAIN");
    cursor.expect_end();
    close_portals();
    if (command.kind == Kind::Commit && transaction_.status() != Status::Failed) {
        transaction_.commit();
        return {command.tag};
    }
    transaction_.roll_back();
    return {"ROLLBACK"};
}

bool Backend::set(TokenCursor& cursor) {
    if (cursor.accept("SESSION CHARACTERISTICS AS TRANSACTION")) {
        transaction_.set_modes(cursor, Scope::Session);
        return true;
    }
    const bool is_local = cursor.accept("LOCAL");
    if (!is_local && !cursor.peek("SESSION AUTHORIZATION")) cursor.accept("SESSION");
    if (cursor.accept("TRANSACTION")) {
        transaction_.set_modes(cursor, Scope::Transaction);
        return true;
    }
    return settings_.run_set(cursor, is_local ? Scope::Transaction : Scope::Session);
}

Outcome Backend::discard(TokenCursor& cursor) {
    // No plan is kept.
    const bool is_plans = cursor.accept("PLANS");
    if (!is_plans) cursor.expect("ALL");
    cursor.expect_end();
    if (is_plans) return {"DISCARD PLANS"};
    if (transaction_.status() != Status::Idle)
        refuse(sqlstate::kActiveTransaction, "DISCARD ALL cannot run inside a transaction block");
    transaction_.end_batch();
    portals_.clear();
    statements_.clear();
    opened(session_, login_);
    settings_.reset_all();
    return {"DISCARD ALL"};
}

void Backend::prepare(TokenCursor& cursor) {
    const auto name = read_identifier(cursor);
    std::vector<uint32_t> oids;
    for (const auto& type : read_items(cursor, "a type")) {
        const auto description = session_->describe(fmt::format("SELECT CAST(NULL AS {}\n)", type));
        oids.push_back(wire_type(description.types.at(0)).oid());
    }
    cursor.expect("AS");
    auto command = classify(cursor.rest("a statement"));
    if (command.kind != Kind::Read && command.kind != Kind::Write)
        refuse(sqlstate::kSyntaxError, "PREPARE takes a query or a change of rows");
    Prepared statement(std::move(command), std::move(oids));
    statement.describe(session_);
    statements_.add(name, std::move(statement));
}

Outcome Backend::execute(TokenCursor& cursor, Position position) {
    const auto statement = statements_.at(read_identifier(cursor));
    const auto expressions = read_items(cursor, "a value");
    cursor.expect_end();
    const auto oids = statement->parameter_oids();
    if (expressions.size() != oids.size() || statement->command().kind == Kind::Execute)
        refuse(sqlstate::kSyntaxError, "EXECUTE needs a statement that takes {} parameters", expressions.size());
    Parameters parameters;
    for (const size_t number : statement->command().parameters) {
        const auto value = session_->execute(fmt::format("SELECT ({}\n)", expressions[number - 1]))->GetValue(0, 0);
        const auto type = find_type(oids[number - 1]);
        const bool keeps_type = !type || type->scalar->oid == Oid::Numeric || type->scalar->oid == Oid::Text;
        parameters[std::to_string(number)] = keeps_type ? value : value.CastAs(session_.context(), type->engine_type());
    }
    return run(statement->command(), parameters, position);
}

Outcome Backend::deallocate(TokenCursor& cursor) {
    cursor.accept("PREPARE");
    if (cursor.accept("ALL")) {
        cursor.expect_end();
        statements_.clear();
        return {"DEALLOCATE ALL"};
    }
    statements_.remove(last_name(cursor));
    return {"DEALLOCATE"};
}

void Backend::declare(TokenCursor& cursor, const Parameters& parameters) {
    const auto name = read_identifier(cursor);
    const auto format = cursor.accept("BINARY") ? Format::Binary : Format::Text;
    for (const auto* option : {"ASENSITIVE", "INSENSITIVE", "NO SCROLL", "SCROLL"}) cursor.accept(option);
    cursor.expect("CURSOR");
    const bool is_held = !cursor.accept("WITHOUT HOLD") && cursor.accept("WITH HOLD");
    cursor.expect("FOR");
    const auto query = std::make_shared<Prepared>(classify(cursor.rest("a query")));
    if (query->command().kind != Kind::Read) refuse(sqlstate::kSyntaxError, "a cursor takes a query");
    if (!is_held && transaction_.status() == Status::Idle)
        refuse(sqlstate::kNoTransaction, "outside a transaction, a cursor must be declared WITH HOLD");
    portals_.require_free(name);
    auto outcome = run_in_engine(query->command(), parameters, Position::Last);
    outcome.format = format;
    portals_.add(name, {.statement = query, .outcome = std::move(outcome), .outlives_transaction = is_held});
}

Outcome Backend::fetch(TokenCursor& cursor) {
    const auto count = read_fetch_count(cursor);
    const auto name = last_name(cursor);
    const auto portal = portals_.at(name);
    if (!portal->outcome && portal->statement->command().kind == Kind::Read)
        portal->outcome = run_in_engine(portal->statement->command(), portal->parameters, Position::Last);
    if (!portal->outcome || !portal->outcome->rows) refuse(sqlstate::kNoSuchCursor, "\"{}\" gives no rows", name);
    return {"FETCH", count, portal->outcome->rows, portal->outcome->format};
}

Outcome Backend::move(TokenCursor& cursor) {
    const auto fetched = fetch(cursor);
    const auto count = std::min(fetched.count, fetched.rows->remaining());
    fetched.rows->skip(count);
    return {"MOVE", count};
}

void Backend::close(TokenCursor& cursor) {
    if (!cursor.accept("ALL")) return portals_.remove(last_name(cursor));
    cursor.expect_end();
    portals_.clear();
}

void Backend::close_portals() {
    portals_.erase_if([](const Portal& portal) { return !portal.outlives_transaction; });
}

void Backend::end_batch() {
    if (transaction_.status() == Status::Idle) close_portals();
    transaction_.end_batch();
}

}  // namespace upwell::server::postgres
