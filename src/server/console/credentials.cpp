#include "server/console/credentials.hpp"

#include <fmt/format.h>

#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/blob.hpp>
#include <string_view>

namespace upwell::server {
namespace {

// A browser shares cookies between the ports of a host, and each port may be another lake's.
std::string cookie_prefix(const Request& request) { return fmt::format("upwell_{}=", request.port); }

}  // namespace

const User* basic_user(const Request& request, PasswordGate& gate) {
    constexpr std::string_view kScheme = "basic ";
    const auto header = request.header("authorization");
    if (!duckdb::StringUtil::Lower(header).starts_with(kScheme)) return nullptr;
    const auto encoded = header.substr(kScheme.size());
    try {
        const auto pair = duckdb::Blob::FromBase64(encoded);
        const auto colon = pair.find(':');
        if (colon == std::string::npos) return nullptr;
        return gate.verify(request.client, pair.substr(0, colon), pair.substr(colon + 1));
    } catch (const duckdb::ConversionException&) {
        return nullptr;
    }
}

std::string cookie_token(const Request& request) {
    const auto prefix = cookie_prefix(request);
    for (auto cookie : duckdb::StringUtil::Split(request.header("cookie"), ';')) {
        duckdb::StringUtil::Trim(cookie);
        if (cookie.starts_with(prefix)) return cookie.substr(prefix.size());
    }
    return "";
}

std::string token_cookie(const Request& request, const Access& access, const std::string& token,
                         std::chrono::seconds lifetime) {
    return fmt::format("{}{}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_prefix(request), token,
                       lifetime.count(), uses_https(access) ? "; Secure" : "");
}

}  // namespace upwell::server
