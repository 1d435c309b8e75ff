// The requests that we make of S3. Each is retried with back-off, and a failure is an I/O error that names the path.
#pragma once

#include "base/file_store.hpp"

namespace Aws::S3 {
class S3Client;
}

namespace upwell::s3 {

struct Download {
    std::string bytes;
    // Of the whole object.
    uint64_t size = 0;
    std::string tag;
};

// What must hold for a put to take place.
struct Condition {
    bool is_absent = false;
    // Empty for any.
    std::string tag;
};

// An upload in parts.
struct Upload {
    std::string path;
    std::string id;
    std::vector<std::string> part_tags;
};

enum class Depth : uint8_t { Folder, Everything };

// Thread-safe.
class Client {
public:
    Client();
    ~Client();

    // Nothing if it is absent. The range is as in HTTP, and the tag is the one that the object must have. Either may
    // be empty.
    std::optional<Download> get(const std::string& path, const std::string& range, const std::string& tag) const;
    std::optional<FileStatus> head(const std::string& path) const;
    // Sorted. Names are relative to the folder.
    std::vector<FolderEntry> list(const std::string& folder, Depth depth) const;
    // False if the condition fails. A retry that meets its own first attempt has not failed.
    bool put(const std::string& path, std::string_view content, const Condition& condition) const;
    void remove(const std::string& path) const;

    Upload begin(const std::string& path) const;
    void add_part(Upload& upload, std::string_view bytes) const;
    void complete(const Upload& upload) const;
    void abort(const Upload& upload) const;

private:
    std::unique_ptr<Aws::S3::S3Client> client_;
};

std::string bucket_of(const std::string& path);

}  // namespace upwell::s3
