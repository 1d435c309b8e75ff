#include "server/console/http_server.hpp"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>

#include <cerrno>
#include <cstring>
#include <duckdb/common/string_util.hpp>
#include <thread>

#include "base/error.hpp"

namespace upwell::server {
namespace {

// A connection keeps its thread for as long as it is open.
constexpr size_t kThreads = 64;
constexpr size_t kMostWaitingConnections = 256;
constexpr size_t kMaxBodyBytes = size_t{1} << 20U;
constexpr time_t kSilenceSeconds = 5;

std::string value_or_empty(const Fields& fields, const std::string& name) {
    const auto found = fields.find(name);
    return found == fields.end() ? "" : found->second;
}

std::unique_ptr<httplib::Server> new_server(const Access& access) {
    if (!uses_https(access)) return std::make_unique<httplib::Server>();
    auto server = std::make_unique<httplib::SSLServer>(access.certificate_path.c_str(), access.key_path.c_str());
    if (!server->is_valid()) {
        fail(duckdb::ExceptionType::IO, "the console cannot use the certificate {} with the key {}",
             access.certificate_path, access.key_path);
    }
    return server;
}

void set_bounds(httplib::Server& server) {
    // Of a fixed size: the library's growing pool can leave a burst of connections waiting behind a long statement.
    server.new_task_queue = [] { return new httplib::ThreadPool(kThreads, kThreads, kMostWaitingConnections); };
    server.set_payload_max_length(kMaxBodyBytes);
    server.set_read_timeout(kSilenceSeconds).set_write_timeout(kSilenceSeconds).set_keep_alive_timeout(kSilenceSeconds);
}

int bind_port(httplib::Server& server, const std::string& host, int port) {
    // The library's default is SO_REUSEPORT, with which a second server would get half of the first one's requests.
    server.set_socket_options([](int socket) {
        const int on = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    errno = 0;
    const int bound = port == 0 ? server.bind_to_any_port(host) : server.bind_to_port(host, port) ? port : -1;
    if (bound >= 0) return bound;
    fail(duckdb::ExceptionType::IO, "the console cannot listen on port {} of {}: {}; see --host and --http-port", port,
         host, errno != 0 ? std::strerror(errno) : "the host is unknown");
}

Request request_of(const httplib::Request& given) {
    Request request{.method = given.method == "HEAD" ? "GET" : given.method,
                    .path = given.path,
                    .parameters = {given.params.begin(), given.params.end()},
                    .body = given.body,
                    .client = given.remote_addr,
                    .port = given.local_port,
                    .is_abandoned = given.is_connection_closed};
    for (const auto& [name, value] : given.headers) request.headers.emplace(duckdb::StringUtil::Lower(name), value);
    return request;
}

}  // namespace

std::string Request::parameter(const std::string& name) const { return value_or_empty(parameters, name); }

std::string Request::header(const std::string& name) const { return value_or_empty(headers, name); }

bool uses_https(const Access& access) { return !access.is_loopback || access.has_given_certificate; }

struct HttpServer::Listener {
    std::unique_ptr<httplib::Server> server;
    std::jthread thread;
};

HttpServer::HttpServer(const Access& access, int port, const Fields& headers, const Handler& handler)
    : listener_(std::make_unique<Listener>(new_server(access))) {
    auto& server = *listener_->server;
    const auto answer = [handler](const httplib::Request& request, httplib::Response& sent) {
        auto response = handler(request_of(request));
        sent.status = static_cast<int>(response.status);
        for (const auto& [name, value] : response.headers) sent.set_header(name, value);
        sent.set_content(std::move(response.body), response.content_type);
    };
    server.Get(".*", answer).Post(".*", answer);
    server.set_default_headers({headers.begin(), headers.end()}).set_tcp_nodelay(true);
    set_bounds(server);
    const auto& host = access.host;
    url_ = fmt::format("{}://{}:{}", uses_https(access) ? "https" : "http",
                       host.find(':') == std::string::npos ? host : "[" + host + "]", bind_port(server, host, port));
    listener_->thread = std::jthread([&server] { server.listen_after_bind(); });
    server.wait_until_ready();  // or stop() would do nothing
}

HttpServer::~HttpServer() { listener_->server->stop(); }

}  // namespace upwell::server
