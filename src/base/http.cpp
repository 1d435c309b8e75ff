#include "base/http.hpp"

#include <curl/curl.h>

#include <memory>
#include <thread>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

size_t take_bytes(char* bytes, size_t /*one*/, size_t count, void* target) {
    auto& body = *static_cast<std::string*>(target);
    if (body.size() + count > kMaxLogEntryBytes) return 0;
    body.append(bytes, count);
    return count;
}

// With no user, password or query.
std::string without_secrets(std::string url) {
    if (const auto at = url.rfind('@'); at != std::string::npos) {
        const auto scheme_end = url.find("://");
        const auto start = scheme_end < at ? scheme_end + 3 : 0;
        url.erase(start, at + 1 - start);
    }
    return url.substr(0, url.find('?'));
}

}  // namespace

HttpResponse send_http(const HttpRequest& request) {
    constexpr int kMostRetries = 5;
    // It keeps its connections open.
    thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
    auto* curl = handle.get();
    if (curl == nullptr) throw std::bad_alloc();
    HttpResponse response;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "Upwell/" UPWELL_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 5L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 60L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
    if (!request.form.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.form.c_str());
    if (!request.token.empty()) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    for (int retries = 0;; ++retries) {
        response.body.clear();
        const auto outcome = curl_easy_perform(curl);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
        const bool is_busy = response.status == 429 || response.status >= 500;
        if (outcome == CURLE_OK && (!is_busy || retries == kMostRetries)) return response;
        if (retries == kMostRetries || outcome == CURLE_OPERATION_TIMEDOUT)
            fail(duckdb::ExceptionType::IO, "cannot reach {}: {}", quote_value(without_secrets(request.url)),
                 curl_easy_strerror(outcome));
        std::this_thread::sleep_for(std::chrono::milliseconds(50) * (1U << retries));
    }
}

}  // namespace upwell
