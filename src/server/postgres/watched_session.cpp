#include "server/postgres/watched_session.hpp"

namespace upwell::server::postgres {

WatchedSession::Work::Work(WatchedSession& session, std::chrono::milliseconds timeout) : session_(session) {
    limit(timeout);
    const std::scoped_lock lock(session.mutex_);
    session.reason_ = session.ending_;
    session.is_working_ = true;
}

void WatchedSession::Work::limit(std::chrono::milliseconds timeout) {
    const std::scoped_lock lock(session_.mutex_);
    session_.deadline_.reset();
    if (timeout.count() > 0) session_.deadline_ = std::chrono::steady_clock::now() + timeout;
}

WatchedSession::Work::~Work() {
    const std::scoped_lock lock(session_.mutex_);
    session_.is_working_ = false;
}

void WatchedSession::replace(std::unique_ptr<Session> session) {
    const std::scoped_lock lock(mutex_);
    session_.swap(session);
}

void WatchedSession::throw_if_ended() const {
    const std::scoped_lock lock(mutex_);
    if (ending_) throw ClientError(*ending_);
}

void WatchedSession::throw_if_interrupted() const {
    const std::scoped_lock lock(mutex_);
    if (reason_) throw ClientError(*reason_);
}

ClientError WatchedSession::explain(const ClientError& error) const {
    const std::scoped_lock lock(mutex_);
    return reason_ && error.code == std::string_view(sqlstate::kCancelled) ? *reason_ : error;
}

void WatchedSession::interrupt_locked(const ClientError& reason) {
    if (reason.severity == Severity::Fatal) ending_ = reason;
    if (!is_working_) return;
    reason_ = ending_.value_or(reason);
    session_->cancel();
}

void WatchedSession::interrupt(const ClientError& reason) {
    const std::scoped_lock lock(mutex_);
    interrupt_locked(reason);
}

void WatchedSession::watch(const std::function<bool()>& has_client_left) {
    const std::scoped_lock lock(mutex_);
    if (!is_working_) return;
    if (reason_) {
        session_->cancel();
    } else if (has_client_left()) {
        interrupt_locked({Severity::Fatal, sqlstate::kConnectionFailure, "the connection was lost"});
    } else if (deadline_ && std::chrono::steady_clock::now() >= *deadline_) {
        interrupt_locked({Severity::Error, sqlstate::kCancelled, "canceling statement due to statement timeout"});
    }
}

}  // namespace upwell::server::postgres
