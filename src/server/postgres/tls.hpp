#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "server/access.hpp"

namespace upwell::server::postgres {

using TlsConnection = std::unique_ptr<SSL, void (*)(SSL*)>;

// The server's certificate and key. Thread-safe.
class Tls {
public:
    explicit Tls(const Access& access);

    // Before its handshake.
    TlsConnection connection(int socket) const;
    // The tls-server-end-point of RFC 5929. Empty if the certificate's signature has no hash function.
    const std::string& channel_binding() const { return channel_binding_; }

private:
    std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
    std::string channel_binding_;
};

}  // namespace upwell::server::postgres
