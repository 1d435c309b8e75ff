#include "server/console/password_gate.hpp"

#include "server/console/http_server.hpp"
#include "server/log.hpp"

namespace upwell::server {
namespace {

constexpr int kMostFailuresPerMinute = 20;

}  // namespace

const User* PasswordGate::verify(const std::string& client, const std::string& name, const std::string& password) {
    const std::scoped_lock lock(mutex_);
    if (const auto now = std::chrono::steady_clock::now(); now >= minute_end_) {
        minute_end_ = now + std::chrono::minutes(1);
        failures_by_client_.clear();
    }
    auto& failures = failures_by_client_[client];
    if (failures == kMostFailuresPerMinute)
        throw HttpError(Status::TooManyRequests, "there were too many wrong passwords; wait a minute");
    const auto* user = access_.verify(name, password);
    if (user == nullptr && ++failures == kMostFailuresPerMinute)
        log("The console has had too many wrong passwords from " + client);
    return user;
}

}  // namespace upwell::server
