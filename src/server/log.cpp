#include "server/log.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <iostream>

namespace upwell::server {

void log(std::string_view message) {
    auto line = std::format("{:%FT%TZ} {}", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
                            message);
    // A user's text must not pass for another line.
    std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
    std::cerr << line + "\n";
}

}  // namespace upwell::server
