#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "server/postgres/errors.hpp"
#include "sql/session.hpp"

namespace upwell::server::postgres {

// A connection's session, which other threads may interrupt. Only interrupt() and watch() are for them.
class WatchedSession {
public:
    // While one lives, the session can be interrupted.
    class Work {
    public:
        // A timeout of zero is none.
        Work(WatchedSession& session, std::chrono::milliseconds timeout);
        ~Work();
        Work(const Work&) = delete;
        Work& operator=(const Work&) = delete;

        // From now.
        void limit(std::chrono::milliseconds timeout);

    private:
        WatchedSession& session_;
    };

    // Null closes it.
    void replace(std::unique_ptr<Session> session);
    Session* operator->() const { return session_.get(); }
    duckdb::ClientContext& context() const { return *session_->connection().context; }

    // Throws a fatal reason, if there has been one.
    void throw_if_ended() const;
    // Throws the reason for which the latest work was interrupted, if it was.
    void throw_if_interrupted() const;
    // That reason, in the place of the engine's bare word that it was interrupted.
    ClientError explain(const ClientError& error) const;

    // A fatal reason holds for all later work too. Any other is dropped if there is no work.
    void interrupt(const ClientError& reason);
    // Call it every so often. It ends work that is out of time or that nobody waits for, and repeats an interrupt,
    // which the engine forgets if it comes between two steps.
    void watch(const std::function<bool()>& has_client_left);

private:
    void interrupt_locked(const ClientError& reason);

    mutable std::mutex mutex_;
    std::unique_ptr<Session> session_;
    bool is_working_ = false;
    std::optional<std::chrono::steady_clock::time_point> deadline_;
    std::optional<ClientError> reason_;
    std::optional<ClientError> ending_;
};

}  // namespace upwell::server::postgres
