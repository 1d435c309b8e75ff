// The PostgreSQL protocol's side of a server.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/access.hpp"
#include "sql/engine.hpp"

namespace upwell::server::postgres {

struct Options {
    // Zero picks a free one.
    uint16_t port = 5433;
    // Of those that have logged in.
    unsigned max_connections = 100;
    unsigned login_seconds = 10;
    unsigned idle_seconds = 3600;
};

// Serves each client on a thread of its own until it is destroyed, which cancels their statements.
class Listener {
public:
    // The lake is confined, and extended with add_catalog().
    Listener(std::shared_ptr<SharedLake> lake, const Access& access, const Options& options);
    ~Listener();

    // As host:port.
    std::string address() const;

private:
    class Loop;
    std::unique_ptr<Loop> loop_;
};

}  // namespace upwell::server::postgres
