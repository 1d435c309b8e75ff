#pragma once

#include <string_view>

namespace upwell::server {

// One line on standard error, after the time. Thread-safe.
void log(std::string_view message);

}  // namespace upwell::server
