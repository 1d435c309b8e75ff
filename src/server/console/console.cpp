#include "server/console/console.hpp"

#include <duckdb/common/error_data.hpp>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "server/console/credentials.hpp"
#include "server/console/metrics.hpp"
#include "server/console/origins.hpp"
#include "server/console/sql_box.hpp"
#include "server/console/views.hpp"
#include "server/console/watched_session.hpp"
#include "server/console/web_files.hpp"

namespace upwell::server {
namespace {

constexpr auto kPlainText = "text/plain; charset=utf-8";
// Fewer than the server has threads, so that /healthz answers while they are all in use.
constexpr int kMostSessions = 32;
// Users' statements may run for long, and the rest are kept for the page and for /metrics.
constexpr int kMostSessionsForStatements = 24;

Fields protective_headers() {
    return {{"Content-Security-Policy",
             "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
             "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
            {"Cross-Origin-Opener-Policy", "same-origin"},
            {"Cross-Origin-Resource-Policy", "same-origin"},
            {"X-Content-Type-Options", "nosniff"},
            {"Referrer-Policy", "same-origin"},
            {"Cache-Control", "no-store"}};
}

// An error may quote bytes that are not UTF-8.
Response json_response(const Json& body, Status status = Status::Ok) {
    return {status, "application/json", body.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

Response refusal(Status status, const std::string& message) { return json_response({{"error", message}}, status); }

Status status_of(const std::exception& error) {
    switch (duckdb::ErrorData(error).Type()) {
        case duckdb::ExceptionType::PERMISSION: return Status::Forbidden;
        case duckdb::ExceptionType::IO:
        case duckdb::ExceptionType::OUT_OF_MEMORY:
        case duckdb::ExceptionType::INTERNAL:
        case duckdb::ExceptionType::FATAL: return Status::InternalError;
        default: return Status::BadRequest;
    }
}

Response not_found(const Request& request) {
    return refusal(Status::NotFound, fmt::format("there is no {} {}", request.method, request.path));
}

Response web_file(const Request& request) {
    static const Fields types{
        {"html", "text/html"}, {"css", "text/css"}, {"js", "text/javascript"}, {"svg", "image/svg+xml"}};
    const auto name = request.path == "/" ? "index.html" : request.path.substr(1);
    const auto found = web_files().find(name);
    if (request.method != "GET" || found == web_files().end()) return not_found(request);
    return {Status::Ok, types.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8", std::string(found->second)};
}

// Anyone may ask, so the cause is left to the log.
Response health(const Scheduler& scheduler) {
    if (scheduler.trouble().empty()) return {Status::Ok, kPlainText, "ok\n"};
    return {Status::Unavailable, kPlainText, "unhealthy\n"};
}

std::string text_field(const Request& request, const char* name) {
    try {
        return parse_json(request.body).at(name);
    } catch (const Json::exception&) {
        throw HttpError(Status::BadRequest, fmt::format("the body must be a JSON object with the string \"{}\"", name));
    }
}

Json overview(WatchedSession& session, const User& user, const std::string& lake, const Scheduler& scheduler) {
    return {{"lake", lake.substr(lake.rfind('/') + 1)},
            {"user", user.name},
            {"may_write", user.role != Role::Reader},
            {"runs_schedules", scheduler.is_active()},
            {"trouble", scheduler.trouble()},
            {"views", list_views(session)},
            {"now", Clock().now_ms()}};
}

// Counts itself for as long as it lives.
class Ticket {
public:
    explicit Ticket(std::atomic<int>& count) : count_(count), number_(++count) {}
    ~Ticket() { --count_; }
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    int number() const { return number_; }

private:
    std::atomic<int>& count_;
    int number_;
};

}  // namespace

Console::Console(std::shared_ptr<SharedLake> lake, const Access& access, const Scheduler& scheduler, int port)
    : lake_(std::move(lake)),
      access_(access),
      scheduler_(scheduler),
      server_(access, port, protective_headers(), [this](const Request& request) { return answer(request); }) {}

Console::~Console() { is_stopping_ = true; }

Response Console::answer(const Request& request) {
    try {
        return route(request);
    } catch (const HttpError& error) {
        return refusal(error.status, error.what());
    } catch (const std::exception& error) {
        if (is_stopping_) return refusal(Status::Unavailable, "the server is stopping");
        return refusal(status_of(error), message_of(error));
    }
}

Response Console::route(const Request& request) {
    if (request.path == "/healthz") return health(scheduler_);
    if (has_foreign_host(request, access_))
        return refusal(Status::Forbidden, "without HTTPS, the console answers only as localhost or at an IP address");
    const bool is_scrape = request.path == "/metrics";
    if (!is_scrape && !request.path.starts_with("/api/")) return web_file(request);

    if (is_cross_site(request)) return refusal(Status::Forbidden, "the console refuses requests from other sites");
    if (request.method == "POST") {
        // No form can send this type, and no other site's script without asking first.
        if (const auto type = request.header("content-type"); type.substr(0, type.find(';')) != "application/json")
            return refusal(Status::UnsupportedMediaType, "the Content-Type must be application/json");
        if (request.path == "/api/login") return sign_in(request);
        if (request.path == "/api/logout") return sign_out(request);
    }
    const auto* user = logins_.user_of(cookie_token(request));
    // Only there, since a browser goes on sending a password after its user has signed out.
    if (user == nullptr && is_scrape) user = basic_user(request, gate_);
    if (user != nullptr) return use_lake(request, *user);
    auto response = refusal(Status::Unauthorized, "sign in first");
    if (is_scrape) response.headers["WWW-Authenticate"] = R"(Basic realm="Upwell", charset="UTF-8")";
    return response;
}

Response Console::sign_in(const Request& request) {
    const auto* user = gate_.verify(request.client, text_field(request, "user"), text_field(request, "password"));
    if (user == nullptr) return refusal(Status::Unauthorized, "the user or the password is wrong");
    auto response = json_response(Json::object());
    response.headers["Set-Cookie"] = token_cookie(request, access_, logins_.begin(*user), Logins::kLifetime);
    return response;
}

Response Console::sign_out(const Request& request) {
    logins_.end(cookie_token(request));
    auto response = json_response(Json::object());
    response.headers["Set-Cookie"] = token_cookie(request, access_, "", {});
    return response;
}

Response Console::use_lake(const Request& request, const User& user) {
    const Ticket ticket(sessions_);
    if (ticket.number() > (request.method == "POST" ? kMostSessionsForStatements : kMostSessions))
        return refusal(Status::Unavailable, "the console is busy with too many requests; try again later");
    const auto call = request.method + " " + request.path;
    // A refresh goes on when its page is closed.
    const bool is_action = call == "POST /api/action";
    WatchedSession session(lake_, user.role, [&] { return is_stopping_ || (!is_action && request.is_abandoned()); });

    if (call == "GET /metrics")
        return {Status::Ok, "text/plain; version=0.0.4; charset=utf-8", metrics_text(session, scheduler_)};
    if (call == "GET /api/views")
        return json_response(overview(session, user, lake_->engine()->catalog().location(), scheduler_));
    if (call == "GET /api/view") return json_response(view_details(session, request.parameter("name")));
    if (call == "GET /api/plan") return json_response({{"plan", view_plan(session, request.parameter("name"))}});
    if (call == "POST /api/sql") return json_response(run_script(session, text_field(request, "sql")));
    if (!is_action) return not_found(request);
    act_on_view(session, text_field(request, "name"), text_field(request, "action"));
    return json_response(Json::object());
}

}  // namespace upwell::server
