#include "base/file_store.hpp"

#include <mutex>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/location.hpp"
#include "base/s3/store.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

class LocalAndS3Store final : public FileStore {
public:
    std::optional<std::string> read(const std::string& path) override { return of(path).read(path); }
    std::unique_ptr<FileSource> open(const std::string& path) override { return of(path).open(path); }
    std::optional<FileStatus> status(const std::string& path) override { return of(path).status(path); }
    std::vector<std::string> list(const std::string& folder) override { return of(folder).list(folder); }
    std::vector<FolderEntry> entries(const std::string& folder) override { return of(folder).entries(folder); }
    std::unique_ptr<FileWriter> create(const std::string& path) override { return of(path).create(path); }
    bool put_if_absent(const std::string& path, std::string_view content,
                       const std::vector<std::string>& after) override {
        return of(path).put_if_absent(path, content, after);
    }
    void replace(const std::string& path, std::string_view content) override { of(path).replace(path, content); }
    void append(const std::string& path, std::string_view bytes) override { of(path).append(path, bytes); }
    void remove(const std::string& path) override { of(path).remove(path); }
    void remove_folder(const std::string& folder) override { of(folder).remove_folder(folder); }

private:
    FileStore& of(const std::string& path) {
        if (!is_in_s3(path)) return *local_;
        const std::scoped_lock lock(mutex_);
        if (!s3_) s3_ = s3_file_store();
        return *s3_;
    }

    FileStorePtr local_ = local_file_store();
    std::mutex mutex_;
    FileStorePtr s3_;
};

}  // namespace

std::string FileStore::read_existing(const std::string& path) {
    auto content = read(path);
    if (!content) fail_absent(path);
    return std::move(*content);
}

std::vector<FolderEntry> FileStore::entries(const std::string& folder) {
    std::vector<FolderEntry> found;
    for (auto& name : list(folder)) {
        if (auto known = status(fmt::format("{}/{}", folder, name)))
            found.push_back({std::move(name), std::move(*known)});
    }
    return found;
}

FileStorePtr local_and_s3_file_store() { return std::make_shared<LocalAndS3Store>(); }

void fail_absent(const std::string& path) {
    raise_fault(Fault::Absent, fmt::format("the file {} is missing", quote_value(path)));
}

void check_log_file_size(const std::string& path, uint64_t bytes) {
    if (bytes <= kMaxLogEntryBytes) return;
    fail(duckdb::ExceptionType::IO, "the file {} has {} bytes, and the limit for a file of a log is {}",
         quote_value(path), bytes, kMaxLogEntryBytes);
}

std::string staging_path(const std::string& path) { return fmt::format("{}/.{}.tmp", folder_of(path), unique_id()); }

}  // namespace upwell
