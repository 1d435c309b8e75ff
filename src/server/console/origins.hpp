// Guards against other sites' pages, which can make a user's browser send requests here.
#pragma once

#include "server/access.hpp"
#include "server/console/http_server.hpp"

namespace upwell::server {

// Whether its Host may be a name that another site has pointed at this machine, to pass for the same origin.
bool has_foreign_host(const Request& request, const Access& access);

// Whether a browser sent it for a page of another origin. Other clients send neither of the headers that tell.
bool is_cross_site(const Request& request);

}  // namespace upwell::server
