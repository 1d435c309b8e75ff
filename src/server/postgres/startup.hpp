// A connection's first messages, up to its password.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "server/postgres/stream.hpp"

namespace upwell::server::postgres {

// Names a connection in a request to cancel.
struct CancelKey {
    int32_t id = 0;
    uint32_t secret = 0;

    bool operator==(const CancelKey&) const = default;
};

struct Greeting {
    std::string user;
    // Names and values, in the order in which they apply.
    std::vector<std::pair<std::string, std::string>> settings;
};

// Starts TLS if the client asks for it.
std::variant<Greeting, CancelKey> read_startup(Stream& stream, const Tls& tls);

}  // namespace upwell::server::postgres
