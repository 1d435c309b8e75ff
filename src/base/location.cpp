#include "base/location.hpp"

#include <algorithm>
#include <duckdb/common/string_util.hpp>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

// In lower case. Empty if there is none.
std::string scheme_of(std::string_view path) {
    const auto scheme = path.substr(0, path.find(":/"));
    const bool is_scheme =
        scheme.size() < path.size() &&
        std::ranges::all_of(
            scheme, [](char letter) { return duckdb::StringUtil::CharacterIsAlphaNumeric(letter) || letter == '+'; });
    return is_scheme ? duckdb::StringUtil::Lower(std::string(scheme)) : "";
}

// Hadoop has several spellings of each.
std::string respelt(const std::string& path) {
    const auto scheme = scheme_of(path);
    if (scheme.empty()) return path;
    const auto rest = path.substr(std::min(path.find_first_not_of('/', scheme.size() + 1), path.size()));
    if (scheme == "file") return "/" + rest;
    if (scheme == "s3" || scheme == "s3a" || scheme == "s3n") return std::string(kS3Scheme) + rest;
    fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "{}:// is not supported; Upwell reads local folders and s3://",
         scheme);
}

}  // namespace

bool is_absolute(std::string_view path) { return path.starts_with('/') || !scheme_of(path).empty(); }

std::string folder_of(const std::string& path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }

std::string normal_path(const std::string& path) {
    const size_t start = is_in_s3(path) ? kS3Scheme.size() : 0;
    return path.substr(0, start) + std::filesystem::path(path.substr(start)).lexically_normal().string();
}

std::string absolute_location(const std::string& given, std::string_view what) {
    constexpr auto kError = duckdb::ExceptionType::INVALID_INPUT;
    if (given.empty()) fail(kError, "the path of {} is empty", what);
    auto location = respelt(given);
    if (is_in_s3(location)) {
        // The URL is not repeated, since it may hold a secret.
        const auto bucket = location.substr(kS3Scheme.size(), location.find('/', kS3Scheme.size()) - kS3Scheme.size());
        if (bucket.empty() || bucket.find_first_of(":@") != std::string::npos ||
            location.find('?') != std::string::npos) {
            fail(kError,
                 "the URL of {} must be s3://bucket/folder; credentials come from the AWS environment or profile",
                 what);
        }
        location = normal_path(location);
    } else {
        std::error_code error;
        location = std::filesystem::weakly_canonical(std::filesystem::absolute(location), error);
        if (error) fail(duckdb::ExceptionType::IO, "cannot open {} {}: {}", what, quote_value(given), error.message());
    }
    if (location.ends_with('/')) location.pop_back();
    return location;
}

std::string resolve_path(const std::string& folder, const std::string& named) {
    if (!is_absolute(named)) return folder + "/" + named;
    auto path = respelt(named);
    if (is_in_s3(folder) && !is_in_s3(path)) {
        fail(duckdb::ExceptionType::PERMISSION, "{} is in S3 and names the local file {}", quote_value(folder),
             quote_value(path));
    }
    return path;
}

}  // namespace upwell
