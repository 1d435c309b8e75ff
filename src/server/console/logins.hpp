#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <string>

#include "server/access.hpp"

namespace upwell::server {

// The browsers that are signed in, by the tokens in their cookies. Thread-safe.
class Logins {
public:
    static constexpr std::chrono::seconds kLifetime = std::chrono::hours(12);

    // Returns the token. If the user has too many, the oldest ends. The user must outlive this.
    std::string begin(const User& user);
    // Null if the token is unknown or has expired.
    const User* user_of(const std::string& token) const;
    void end(const std::string& token);

private:
    struct Login {
        std::string token;
        const User* user;
        std::chrono::steady_clock::time_point expiry;

        bool has_token(const std::string& given) const;
    };

    mutable std::mutex mutex_;
    // Oldest first.
    std::deque<Login> logins_;
};

}  // namespace upwell::server
