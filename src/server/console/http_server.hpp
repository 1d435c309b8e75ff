// HTTP as plain values. Only its source includes the library, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include "server/access.hpp"

namespace upwell::server {

using Fields = std::map<std::string, std::string>;

enum class Status : uint16_t {
    Ok = 200,
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    UnsupportedMediaType = 415,
    TooManyRequests = 429,
    InternalError = 500,
    Unavailable = 503,
};

struct HttpError : std::runtime_error {
    HttpError(Status given, const std::string& message) : std::runtime_error(message), status(given) {}

    Status status;
};

struct Request {
    // HEAD comes as GET.
    std::string method;
    std::string path;
    Fields parameters;
    // By name in lower case.
    Fields headers;
    std::string body;
    // Its address.
    std::string client;
    // The server's.
    int port = 0;
    // Any thread may call it until the request is answered.
    std::function<bool()> is_abandoned;

    // Both are empty if it is absent.
    std::string parameter(const std::string& name) const;
    std::string header(const std::string& name) const;
};

struct Response {
    Status status = Status::Ok;
    std::string content_type;
    std::string body;
    Fields headers;
};

bool uses_https(const Access& access);

// Answers on threads of its own until it is destroyed, which waits for the requests in hand.
class HttpServer {
public:
    using Handler = std::function<Response(const Request&)>;

    // Port 0 picks a free one. Every response gets `headers`.
    HttpServer(const Access& access, int port, const Fields& headers, const Handler& handler);
    ~HttpServer();

    const std::string& url() const { return url_; }

private:
    struct Listener;
    std::unique_ptr<Listener> listener_;
    std::string url_;
};

}  // namespace upwell::server
