#pragma once

#include "server/postgres/backend.hpp"
#include "server/postgres/stream.hpp"
#include "server/postgres/watched_session.hpp"

namespace upwell::server::postgres {

// Answers the messages of a client that has logged in, until it says goodbye. Only a fatal error is thrown.
void converse(Stream& stream, WatchedSession& session, const Login& login);

}  // namespace upwell::server::postgres
