// What a request's headers say of who sent it.
#pragma once

#include <chrono>
#include <string>

#include "server/access.hpp"
#include "server/console/http_server.hpp"
#include "server/console/password_gate.hpp"

namespace upwell::server {

// Null unless the request has a user's name and password, as HTTP Basic authentication.
const User* basic_user(const Request& request, PasswordGate& gate);

// Empty if it has none.
std::string cookie_token(const Request& request);
// The value of Set-Cookie.
std::string token_cookie(const Request& request, const Access& access, const std::string& token,
                         std::chrono::seconds lifetime);

}  // namespace upwell::server
