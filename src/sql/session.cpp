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

// As DuckDB spells it.
std::string one_statement(const std::string& statement) {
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
    return statements.empty() ? "" : to_duckdb_dialect(statements.front());
}

}  // namespace

struct Session::State {
    State(std::shared_ptr<SharedLake> shared, Role given) : lake(std::move(shared)), role(given) {
        connect(kDefaultVcluster);
    }

    // Temporary tables and an open transaction end with the old connection, and settings carry over.
    void connect(std::string name) {
        auto new_engine = lake->engine();
        pool = &new_engine->pool(name);
        auto next = std::make_unique<duckdb::Connection>(*pool->database);
        if (connection) next->context->config.user_variables = connection->context->config.user_variables;
        connection = std::move(next);
        engine = std::move(new_engine);
        vcluster = std::move(name);
        for (const auto& [sql, parameters] : std::exchange(settings, {})) attempt([&] { run_once(sql, parameters); });
    }

    void reconnect_if_invalidated() {
        if (!engine->is_invalidated()) return;
        const bool had_transaction = !connection->IsAutoCommit();
        connect(lake->engine()->catalog().latest()->vclusters.contains(vcluster) ? vcluster : kDefaultVcluster);
        // The error was another client's, so this one does not know yet.
        if (had_transaction && role != Role::Owner)
            fail(duckdb::ExceptionType::TRANSACTION,
                 "the transaction was rolled back, because the server had an internal error");
    }

    template <class Work>
    auto with_statement(const std::string& sql, const Parameters& parameters, const Work& work) {
        const Activity::Attachment attachment(activity, *connection->context);
        connection->context->ClearInterrupt();
        StatementNotes::of(*connection->context) = {};
        Statement statement{*engine, *pool, *connection, activity, role, parameters, TokenCursor(sql)};
        return work(statement);
    }

    Result run_once(const std::string& sql, const Parameters& parameters) {
        auto result = with_statement(sql, parameters, [&](Statement& statement) {
            auto outcome = run_statement(statement);
            if (connection->IsAutoCommit()) engine->janitor().clean_if_due(*connection->context);
            return outcome;
        });
        if (result->statement_type == duckdb::StatementType::SET_STATEMENT) {
            settle_search_path(*connection->context);
            remember_setting(sql, parameters);
        }
        if (const auto& next = StatementNotes::of(*connection->context).next_vcluster; next && *next != vcluster) {
            connect(*next);
            result->client_properties = connection->context->GetClientProperties();
        }
        return result;
    }

    void remember_setting(const std::string& sql, const Parameters& parameters) {
        constexpr size_t kMaxSettings = 1000;
        if (const TokenCursor cursor(sql); cursor.peek("SET VARIABLE") || cursor.peek("RESET VARIABLE")) return;
        std::erase_if(settings, [&](const auto& setting) { return setting.first == sql; });
        if (settings.size() == kMaxSettings) settings.erase(settings.begin());
        settings.emplace_back(sql, parameters);
    }

    Result run(const std::string& sql, const Parameters& parameters) {
        reconnect_if_invalidated();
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

    std::shared_ptr<SharedLake> lake;
    Role role;
    std::shared_ptr<Engine> engine;
    std::string vcluster;
    Pool* pool = nullptr;
    std::unique_ptr<duckdb::Connection> connection;
    Activity activity;
    std::vector<std::pair<std::string, Parameters>> settings;
};

Session::Session(const std::string& lake, const Host& host)
    : Session(std::make_shared<SharedLake>(lake, host), Role::Owner) {}

Session::Session(std::shared_ptr<SharedLake> lake, Role role)
    : state_(std::make_unique<State>(std::move(lake), role)) {}

Session::~Session() = default;

Result Session::execute(const std::string& statement, const Parameters& parameters) {
    state_->activity.start();
    return state_->run(one_statement(statement), parameters);
}

Description Session::describe(const std::string& statement) {
    state_->activity.start();
    state_->reconnect_if_invalidated();
    return state_->with_statement(one_statement(statement), {}, describe_statement);
}

void Session::cancel() { state_->activity.cancel(); }

std::optional<double> Session::progress() const { return state_->activity.progress(); }

duckdb::Connection& Session::connection() {
    state_->reconnect_if_invalidated();
    return *state_->connection;
}

}  // namespace upwell
