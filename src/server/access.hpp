// Who may use a server, and where it listens. Its secrets are kept outside the lake.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/rights.hpp"

namespace upwell::server {

struct User {
    std::string name;
    std::string password;
    Role role = Role::Reader;
};

// Immutable once made.
struct Access {
    // A name or an address.
    std::string host;
    // If it is not, every connection needs TLS.
    bool is_loopback = true;
    // `upwell`, and then `reader`.
    std::vector<User> users;
    // PEM files.
    std::string certificate_path;
    std::string key_path;
    // Whether the operator gave them, or they were made here and signed by their own key.
    bool has_given_certificate = false;
    // For the operator: where the passwords are, and any that has just been made.
    std::vector<std::string> notes;

    // Null if there is none of that name.
    const User* find(const std::string& name) const;
    // Null unless the password is that user's. Its time does not depend on the password.
    const User* verify(const std::string& name, const std::string& password) const;
};

// Passwords come from UPWELL_PASSWORD and UPWELL_READER_PASSWORD. Those that are not set, and the certificate if the
// paths are empty, are made at the first start and kept in a folder that only this user can read.
Access prepare_access(const std::string& lake, std::string host, std::string certificate_path, std::string key_path);

// Hexadecimal, from that many bytes that cannot be guessed.
std::string random_token(size_t bytes);

}  // namespace upwell::server
