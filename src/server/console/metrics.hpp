#pragma once

#include <string>

#include "server/console/watched_session.hpp"
#include "server/scheduler/scheduler.hpp"

namespace upwell::server {

// In Prometheus's text format.
std::string metrics_text(WatchedSession& session, const Scheduler& scheduler);

}  // namespace upwell::server
