#include "harness.hpp"

#include <duckdb/common/error_data.hpp>
#include <filesystem>
#include <fstream>

#include "../support/no_cloud.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {

namespace fs = std::filesystem;

void report_finding(std::string_view what) {
    fmt::print(stderr, "FINDING: {}\n", what);
    std::abort();
}

bool is_clean(const std::exception& error) {
    using enum duckdb::ExceptionType;
    if (dynamic_cast<const duckdb::Exception*>(&error) == nullptr) return false;
    const auto type = duckdb::ErrorData(error).Type();
    return type != INTERNAL && type != FATAL && !is_fault(error, Fault::Defect);
}

bool succeeds(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const std::exception& error) {
        if (!is_clean(error)) report_finding(error.what());
        return false;
    }
}

const std::string& scratch_folder() {
    static const std::string folder = fs::canonical(fs::temp_directory_path()) / ("upwell-parser-" + unique_id());
    return folder;
}

std::string empty_folder(const std::string& name) {
    auto folder = scratch_folder() + "/" + name;
    fs::remove_all(folder);
    fs::create_directories(folder);
    return folder;
}

void write_file(const std::string& path, std::string_view content) { std::ofstream(path, std::ios::binary) << content; }

std::vector<std::string> split_entries(std::string_view log) {
    std::vector<std::string> entries;
    while (!log.empty()) {
        const size_t length = std::min(log.find("\n\n"), log.size() - 1) + 1;
        entries.emplace_back(log.substr(0, length));
        log.remove_prefix(std::min(length + 1, log.size()));
    }
    return entries;
}

}  // namespace upwell
