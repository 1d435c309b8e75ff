// Where things are: absolute local paths, and s3://bucket/key.
#pragma once

#include <string>
#include <string_view>

namespace upwell {

inline constexpr std::string_view kS3Scheme = "s3://";

inline bool is_in_s3(std::string_view path) { return path.starts_with(kS3Scheme); }
// Whether it starts with a slash or a scheme.
bool is_absolute(std::string_view path);
std::string folder_of(const std::string& path);
// With no `.`, `..` or doubled slash.
std::string normal_path(const std::string& path);

// Of a folder or a URL as a user gives it. `what` is for errors.
std::string absolute_location(const std::string& given, std::string_view what);
// Of a file as the metadata in that folder names it. Metadata in S3 cannot name a file of this machine.
std::string resolve_path(const std::string& folder, const std::string& named);

}  // namespace upwell
