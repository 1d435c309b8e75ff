// What the fuzzers share. Each defines libFuzzer's LLVMFuzzerTestOneInput.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace upwell {

inline std::string text_of(const uint8_t* data, size_t size) { return {data, data + size}; }

// Ends the process, so that libFuzzer keeps the input.
[[noreturn]] void report_finding(std::string_view what);

inline void require(bool holds, std::string_view what) {
    if (!holds) report_finding(what);
}

// Whether it is an error that Upwell means to give: not a defect, an internal error, or a library's own exception.
bool is_clean(const std::exception& error);

// False after a clean error. Any other is a finding.
bool succeeds(const std::function<void()>& work);

// This process's own, inside the temporary folder.
const std::string& scratch_folder();
// A folder in that one, with nothing in it.
std::string empty_folder(const std::string& name);
// Not durable, which would only cost time.
void write_file(const std::string& path, std::string_view content);

// The input of a log's fuzzer is the entries from version 0, with an empty line after each.
std::vector<std::string> split_entries(std::string_view log);

}  // namespace upwell
