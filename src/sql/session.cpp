#include "sql/session.hpp"

#include <random>
#include <thread>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/tasks.hpp"
#include "sql/dialect.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/statement.hpp"

namespace upwell {
namespace {

constexpr unsigned kMaxAttempts = 200;

// For a random time, so that writers who keep meeting draw apart.
void back_off(unsigned attempts) {
    constexpr unsigned kLongestMicros = 64'000;
    std::random_device random;
    std::this_thread::sleep_for(
        std::chrono::microseconds(random() % std::min(kLongestMicros, 1000 * attempts * attempts)));
}

}  // namespace

struct Session::State {
    State(const std::string& lake, Host outside) : host(std::move(outside)) { open(lake); }

    void open(const std::string& lake) {
        auto new_engine = std::make_unique<Engine>(lake, host);
        connection = std::make_unique<duckdb::Connection>(new_engine->database());
        engine = std::move(new_engine);
    }

    // Temporary tables and an open transaction end with the old instance, and settings carry over.
    void reopen() {
        open(std::string(engine->catalog().location()));
        for (const auto& [sql, parameters] : std::exchange(settings, {})) attempt([&] { run_once(sql, parameters); });
    }

    Result run_once(const std::string& sql, const Parameters& parameters) {
        const Activity::Attachment attachment(activity, *connection->context);
        connection->context->ClearInterrupt();
        StatementNotes::of(*connection->context) = {};
        Statement statement{*engine, *connection, activity, parameters, TokenCursor(sql)};
        auto result = run_statement(statement);
        if (result->statement_type == duckdb::StatementType::SET_STATEMENT) {
            settle_search_path(*connection->context);
            remember_setting(sql, parameters);
        }
        if (connection->IsAutoCommit()) engine->janitor().clean_if_due(*connection->context);
        return result;
    }

    void remember_setting(const std::string& sql, const Parameters& parameters) {
        constexpr size_t kMaxSettings = 1000;
        std::erase_if(settings, [&](const auto& setting) { return setting.first == sql; });
        if (settings.size() == kMaxSettings) settings.erase(settings.begin());
        settings.emplace_back(sql, parameters);
    }

    Result run(const std::string& sql, const Parameters& parameters) {
        if (engine->is_invalidated()) reopen();
        // The user's transaction has shown its reads to the user, so only the user can run it again.
        const bool may_retry = connection->IsAutoCommit();
        for (unsigned attempts = 1;; ++attempts) {
            try {
                return run_once(sql, parameters);
            } catch (const std::exception& error) {
                if (!may_retry || attempts == kMaxAttempts || !is_fault(error, Fault::Conflict)) throw;
            }
            back_off(attempts);
            activity.throw_if_cancelled();
        }
    }

    Host host;
    std::unique_ptr<Engine> engine;
    std::unique_ptr<duckdb::Connection> connection;
    Activity activity;
    std::vector<std::pair<std::string, Parameters>> settings;
};

Session::Session(const std::string& lake, const Host& host) : state_(std::make_unique<State>(lake, host)) {}

Session::~Session() = default;

Result Session::execute(const std::string& statement, const Parameters& parameters) {
    state_->activity.start();
    if (statement.size() > kMaxStatementBytes) {
        fail(duckdb::ExceptionType::INVALID_INPUT,
             "the statement has {} bytes, and the limit is {}; load many rows with COPY", statement.size(),
             kMaxStatementBytes);
    }
    if (!duckdb::Value::StringIsValid(statement)) {
        fail(duckdb::ExceptionType::PARSER, "the statement is not text in UTF-8");
    }
    const auto statements = split_statements(statement);
    if (statements.size() > 1) {
        fail(duckdb::ExceptionType::INVALID_INPUT, "expected one statement, and got {}", statements.size());
    }
    return state_->run(statements.empty() ? "" : to_duckdb_dialect(statements.front()), parameters);
}

void Session::cancel() { state_->activity.cancel(); }

std::optional<double> Session::progress() const { return state_->activity.progress(); }

duckdb::Connection& Session::connection() {
    if (state_->engine->is_invalidated()) state_->reopen();
    return *state_->connection;
}

}  // namespace upwell
