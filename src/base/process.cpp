#include "base/process.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

// The same for processes whose ids mean the same.
const std::string& machine_prefix() {
    static const std::string prefix = [] {
        std::string boot = unique_id();
        std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
        std::error_code ignored;
        return digest_text(boot + std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string()) + "-";
    }();
    return prefix;
}

}  // namespace

std::string this_process() { return fmt::format("{}{}", machine_prefix(), getpid()); }

bool has_ended(std::string_view process) {
    if (!process.starts_with(machine_prefix())) return false;
    const auto id = whole_number(process.substr(machine_prefix().size())).value_or(0);
    return id > 0 && kill(static_cast<pid_t>(id), 0) != 0 && errno == ESRCH;
}

}  // namespace upwell
