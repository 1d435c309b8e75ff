// The files that a path means.
#pragma once

#include <functional>

#include "base/file_store.hpp"
#include "stream/files/options.hpp"

namespace upwell::files {

// Throws unless the statement may read at that location.
using Guard = std::function<void(duckdb::ClientContext&, const std::string& location)>;

struct ListedFile {
    // What it is opened by, with links followed.
    std::string path;
    // Below the last folder of the given path that has no wildcard. Empty if that path is the file itself.
    std::string relative_path;
    FileStatus status;
};

// The path is a file, a folder or a glob. The files are in the order of their names, without hidden and empty ones.
std::vector<ListedFile> list_files(duckdb::ClientContext& context, FileStore& store, const Guard& guard,
                                   const std::string& path, const FileOptions& options);

// From its folders named `column=value`. An empty value is NULL.
std::vector<std::pair<std::string, std::string>> partition_values(const ListedFile& file, const FileOptions& options);

}  // namespace upwell::files
