#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/json.hpp"
#include "sql/session.hpp"

namespace upwell::server {

// The session of one request. Its statements are cancelled once it is too old, or no longer wanted.
class WatchedSession {
public:
    // Another thread calls `is_unwanted`.
    WatchedSession(std::shared_ptr<SharedLake> lake, Role role, std::function<bool()> is_unwanted);

    duckdb::unique_ptr<duckdb::MaterializedQueryResult> execute(const std::string& statement);
    // An object for each row. A timestamp becomes milliseconds since 1970.
    Json records(const std::string& query);
    duckdb::Connection& connection() { return session_.connection(); }

private:
    enum class Verdict : uint8_t { Wanted, Unwanted, TooOld };

    void watch(const std::stop_token& stop, const std::function<bool()>& is_unwanted);
    void throw_if_cancelled() const;

    Session session_;
    std::atomic<Verdict> verdict_ = Verdict::Wanted;
    std::jthread watcher_;
};

}  // namespace upwell::server
