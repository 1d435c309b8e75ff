#include "server/postgres/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::server::postgres {
namespace {

std::string end_point_hash(X509* certificate) {
    int function = NID_undef;
    X509_get_signature_info(certificate, &function, nullptr, nullptr, nullptr);
    const auto* hash = function == NID_md5 || function == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(function);
    std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
    unsigned size = 0;
    if (hash == nullptr || X509_digest(certificate, hash, sum.data(), &size) != 1) return "";
    return {sum.begin(), sum.begin() + size};
}

}  // namespace

Tls::Tls(const Access& access) : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
    auto* context = context_.get();
    if (context == nullptr || SSL_CTX_use_certificate_chain_file(context, access.certificate_path.c_str()) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, access.key_path.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1) {
        const char* reason = ERR_reason_error_string(ERR_get_error());
        fail(duckdb::ExceptionType::IO, "cannot use the certificate {} with the key {}: {}",
             quote_value(access.certificate_path), quote_value(access.key_path),
             reason != nullptr ? reason : "they cannot be read");
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    channel_binding_ = end_point_hash(SSL_CTX_get0_certificate(context));
}

TlsConnection Tls::connection(int socket) const {
    TlsConnection connection(SSL_new(context_.get()), SSL_free);
    ensure(connection && SSL_set_fd(connection.get(), socket) == 1, "OpenSSL can take a socket");
    return connection;
}

}  // namespace upwell::server::postgres
