#include "server/console/logins.hpp"

#include <openssl/crypto.h>

#include <algorithm>

namespace upwell::server {
namespace {

// For each user, so that readers cannot sign a writer out.
constexpr int kMostLoginsOfUser = 256;
constexpr size_t kTokenBytes = 32;

}  // namespace

bool Logins::Login::has_token(const std::string& given) const {
    return given.size() == token.size() && CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

std::string Logins::begin(const User& user) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::count(logins_, &user, &Login::user) == kMostLoginsOfUser)
        logins_.erase(std::ranges::find(logins_, &user, &Login::user));
    logins_.push_back({random_token(kTokenBytes), &user, std::chrono::steady_clock::now() + kLifetime});
    return logins_.back().token;
}

const User* Logins::user_of(const std::string& token) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(logins_, [&](const Login& login) { return login.has_token(token); });
    return found != logins_.end() && std::chrono::steady_clock::now() < found->expiry ? found->user : nullptr;
}

void Logins::end(const std::string& token) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(logins_, [&](const Login& login) { return login.has_token(token); });
}

}  // namespace upwell::server
