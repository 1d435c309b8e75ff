#pragma once

#include <string>

namespace upwell {

struct HttpRequest {
    std::string url;
    // Sent as a bearer token, unless it is empty.
    std::string token;
    // With a form it is a POST, and otherwise a GET.
    std::string form;
};

struct HttpResponse {
    long status = 0;
    std::string body;
};

// Tries again, with back-off, while the server is busy or out of reach. Follows no redirect.
HttpResponse send_http(const HttpRequest& request);

}  // namespace upwell
