#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "server/access.hpp"

namespace upwell::server {

// Checks passwords, and bounds how fast each client can guess. Thread-safe.
class PasswordGate {
public:
    // `access` must outlive it.
    explicit PasswordGate(const Access& access) : access_(access) {}

    // Null unless the password is that user's. Throws HttpError, whatever the password, once the client has given too
    // many wrong ones this minute.
    const User* verify(const std::string& client, const std::string& name, const std::string& password);

private:
    const Access& access_;
    std::mutex mutex_;
    std::chrono::steady_clock::time_point minute_end_;
    std::map<std::string, int> failures_by_client_;
};

}  // namespace upwell::server
