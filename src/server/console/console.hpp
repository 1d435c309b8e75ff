// The web console, with /metrics and /healthz.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "server/access.hpp"
#include "server/console/http_server.hpp"
#include "server/console/logins.hpp"
#include "server/console/password_gate.hpp"
#include "server/scheduler/scheduler.hpp"

namespace upwell::server {

// Serves until it is destroyed, which cancels its statements. `access` and `scheduler` must outlive it.
class Console {
public:
    // Port 0 picks a free one.
    Console(std::shared_ptr<SharedLake> lake, const Access& access, const Scheduler& scheduler, int port);
    ~Console();

    const std::string& url() const { return server_.url(); }

private:
    Response answer(const Request& request);
    Response route(const Request& request);
    Response sign_in(const Request& request);
    Response sign_out(const Request& request);
    Response use_lake(const Request& request, const User& user);

    std::shared_ptr<SharedLake> lake_;
    const Access& access_;
    const Scheduler& scheduler_;
    PasswordGate gate_{access_};
    Logins logins_;
    std::atomic<int> sessions_ = 0;
    std::atomic<bool> is_stopping_ = false;
    // Last, since its threads use the rest.
    HttpServer server_;
};

}  // namespace upwell::server
