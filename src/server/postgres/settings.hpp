// PostgreSQL's run-time parameters, as far as drivers set and read them.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "server/postgres/startup.hpp"
#include "server/postgres/watched_session.hpp"
#include "sql/cursor.hpp"

namespace upwell::server::postgres {

inline constexpr auto kServerVersion = "14.0";

using SettingValues = std::map<std::string, std::string>;

// Names compare without case.
bool is_setting(const std::string& name);
// An expression for its value.
std::string setting_sql(const std::string& name);
// Nothing if the SHOW is the engine's.
std::optional<std::string> query_for_show(const std::string& statement);
// True only of a client's connection.
bool has_published_settings(duckdb::ClientContext& context);
// Those that were last published to it, or else the defaults.
SettingValues published_settings(duckdb::ClientContext& context);

enum class Scope : uint8_t { Session, Transaction };

// One connection's.
class Settings {
public:
    struct State {
        SettingValues session;
        SettingValues transaction;
    };

    // The session outlives this. RESET returns to the values that the greeting gives.
    Settings(WatchedSession& session, const Greeting& greeting, int32_t connection_id);

    // By its name as pg_settings spells it.
    const std::string& get(const std::string& name) const { return values_->at(name); }
    std::chrono::milliseconds statement_timeout() const;

    // No value means the first one. A bad name or value is refused, and changes nothing.
    void set(const std::string& name, const std::optional<std::string>& value, Scope scope);
    // Reads the rest of a SET or a RESET from its name on, unless that is none of these settings.
    bool run_set(TokenCursor& cursor, Scope scope);
    bool run_reset(TokenCursor& cursor);
    void reset_all();

    const State& state() const { return state_; }
    void restore(State state);

    // Lets the session's next statement read them.
    void publish() const;
    // A ParameterStatus for each that clients follow and that has changed since the last call.
    void report(std::string& output);

private:
    // Returns the value as the engine spells it.
    std::string apply(const std::string& name, const std::string& value);
    SettingValues effective() const;

    WatchedSession& session_;
    SettingValues first_;
    State state_;
    // Never changed, since running queries read them.
    std::shared_ptr<const SettingValues> values_;
    std::shared_ptr<const SettingValues> reported_;
};

}  // namespace upwell::server::postgres
