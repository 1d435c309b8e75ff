#include "server/console/origins.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <duckdb/common/string_util.hpp>
#include <string>

namespace upwell::server {
namespace {

bool is_address(int family, const std::string& text) {
    in6_addr address{};
    return inet_pton(family, text.c_str(), &address) == 1;
}

}  // namespace

bool has_foreign_host(const Request& request, const Access& access) {
    // There the browser holds the name against the certificate.
    if (uses_https(access)) return false;
    const auto host = duckdb::StringUtil::Lower(request.header("host"));
    if (host.starts_with('[')) return !is_address(AF_INET6, host.substr(1, host.find(']') - 1));
    const auto name = host.substr(0, host.find(':'));
    return name != "localhost" && !is_address(AF_INET, name);
}

bool is_cross_site(const Request& request) {
    // It comes first, since a proxy may have rewritten Host.
    if (const auto site = request.header("sec-fetch-site"); !site.empty())
        return site != "same-origin" && site != "none";
    const auto origin = request.header("origin");
    const auto host = request.header("host");
    return !origin.empty() && origin != "http://" + host && origin != "https://" + host;
}

}  // namespace upwell::server
