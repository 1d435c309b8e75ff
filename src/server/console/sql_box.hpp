#pragma once

#include <string>

#include "base/json.hpp"
#include "server/console/watched_session.hpp"

namespace upwell::server {

// Runs statements until one fails, and gives the start of the last one's result. Values are text, since JavaScript
// would round large numbers.
Json run_script(WatchedSession& session, const std::string& script);

}  // namespace upwell::server
