// What the page shows of views, and does to them. A name is as materialized_views() gives it.
#pragma once

#include <string>

#include "base/json.hpp"
#include "server/console/watched_session.hpp"

namespace upwell::server {

Json list_views(WatchedSession& session);
// Its query, and its newest refreshes, oldest first.
Json view_details(WatchedSession& session, const std::string& name);
std::string view_plan(WatchedSession& session, const std::string& name);
// The action is refresh, refresh_full, suspend or resume.
void act_on_view(WatchedSession& session, const std::string& name, const std::string& action);

}  // namespace upwell::server
