// SCRAM-SHA-256 (RFC 5802 and RFC 7677), with channel binding where there is TLS.
#pragma once

#include <map>
#include <string>

#include "server/access.hpp"
#include "server/postgres/stream.hpp"

namespace upwell::server::postgres {

// Of any message before the client has logged in.
inline constexpr size_t kMaxLoginMessageBytes = 10'000;

// Thread-safe.
class Scram {
public:
    // The access outlives this.
    explicit Scram(const Access& access);

    // Holds the exchange, up to the server's proof. An unknown name goes through all of it, and fails as a wrong
    // password does. `channel_binding` is empty if there can be none.
    const User& authenticate(Stream& stream, const std::string& name, const std::string& channel_binding) const;

private:
    struct Keys {
        std::string stored;
        std::string server;
    };

    std::string salt_of(const std::string& name) const;
    Keys derive(const std::string& name, const std::string& password) const;

    const Access& access_;
    std::string secret_;
    std::map<std::string, Keys> keys_;
    Keys decoy_;
};

}  // namespace upwell::server::postgres
