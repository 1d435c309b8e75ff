#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <future>
#include <set>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/file_store.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

[[noreturn]] void fail_to(std::string_view action, const std::string& path, int code = errno) {
    fail(duckdb::ExceptionType::IO, "cannot {} {}: {}", action, quote_value(path),
         std::generic_category().message(code));
}

std::string folder_of(const std::string& path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }

class Descriptor {
public:
    // Check is_open(), and then errno.
    Descriptor(const std::string& path, int flags)
        : path_(path), number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (is_open()) ::close(number_);
    }

    bool is_open() const { return number_ >= 0; }

    uint64_t size() const {
        struct stat status{};
        if (fstat(number_, &status) != 0) fail_to("read", path_);
        return status.st_size;
    }

    std::string read(uint64_t offset, uint64_t bytes) const {
        std::string content(bytes, '\0');
        size_t done = 0;
        while (done < content.size()) {
            const auto count = pread(number_, &content[done], bytes - done, static_cast<off_t>(offset + done));
            if (count == 0) break;
            if (count < 0 && errno != EINTR) fail_to("read", path_);
            done += std::max<ssize_t>(count, 0);
        }
        content.resize(done);
        return content;
    }

    void write(std::string_view bytes) const {
        while (!bytes.empty()) {
            const auto count = ::write(number_, bytes.data(), bytes.size());
            if (count < 0 && errno != EINTR) fail_to("write", path_);
            bytes.remove_prefix(std::max<ssize_t>(count, 0));
        }
    }

    // Only a hint, so that the files of one commit are on their way to the disk before it waits for any.
    void start_sync() const { sync_file_range(number_, 0, 0, SYNC_FILE_RANGE_WRITE); }

    void sync() const {
        if (fsync(number_) != 0) fail_to("sync", path_);
    }

    void close() {
        if (::close(std::exchange(number_, -1)) != 0 && errno != EINTR) fail_to("write", path_);
    }

private:
    std::string path_;
    int number_;
};

void sync_path(const std::string& path) {
    const Descriptor file(path, O_RDONLY);
    if (!file.is_open()) fail_to("open", path);
    file.sync();
}

// Each sync waits for the disk, so they wait at the same time.
void sync_together(const std::vector<std::string>& paths) {
    constexpr size_t kMaxThreads = 8;
    std::atomic<size_t> next = 0;
    const auto sync_some = [&] {
        for (size_t index = next++; index < paths.size(); index = next++) sync_path(paths[index]);
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min(paths.size(), kMaxThreads)) {
        // If no thread can be had, this one does the work.
        helpers.push_back(std::async(std::launch::async | std::launch::deferred, sync_some));
    }
    sync_some();
    for (auto& helper : helpers) helper.get();
}

void make_folder(const std::string& folder) {
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
        if (errno != ENOENT) fail_to("create the folder", folder);
        make_folder(folder_of(folder));
        if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) fail_to("create the folder", folder);
    }
    sync_path(folder_of(folder));
}

class LocalWriter final : public FileWriter {
public:
    explicit LocalWriter(const std::string& path) {
        constexpr int kFlags = O_WRONLY | O_CREAT | O_EXCL;
        file_ = std::make_unique<Descriptor>(path, kFlags);
        if (!file_->is_open() && errno == ENOENT) {
            make_folder(folder_of(path));
            file_ = std::make_unique<Descriptor>(path, kFlags);
        }
        if (!file_->is_open()) fail_to("create", path);
    }

    void append(std::string_view bytes) override {
        constexpr size_t kBufferBytes = size_t{64} << 10U;
        if (buffer_.size() + bytes.size() <= kBufferBytes) {
            buffer_ += bytes;
            return;
        }
        file_->write(buffer_);
        buffer_.clear();
        file_->write(bytes);
    }

    void close() override {
        file_->write(buffer_);
        file_->start_sync();
        file_->close();
    }

private:
    std::unique_ptr<Descriptor> file_;
    std::string buffer_;
};

// False if the name is taken.
bool rename_if_absent(const std::string& from, const std::string& to) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    // Network file systems lack that flag.
    if (errno == EINVAL && link(from.c_str(), to.c_str()) == 0) {
        unlink(from.c_str());
        return true;
    }
    if (errno != EEXIST) fail_to("create", to);
    return false;
}

class LocalFileStore final : public FileStore {
public:
    std::optional<std::string> read(const std::string& path) override {
        const Descriptor file(path, O_RDONLY);
        if (file.is_open()) return file.read(0, file.size());
        if (errno != ENOENT) fail_to("open", path);
        return std::nullopt;
    }

    std::string read_range(const std::string& path, uint64_t offset, uint64_t bytes) override {
        const Descriptor file(path, O_RDONLY);
        if (!file.is_open()) fail_to("open", path);
        return file.read(offset, std::min(bytes, file.size()));
    }

    bool exists(const std::string& path) override {
        if (access(path.c_str(), F_OK) == 0) return true;
        if (errno != ENOENT) fail_to("look for", path);
        return false;
    }

    std::vector<std::string> list(const std::string& folder) override {
        std::vector<std::string> names;
        std::error_code error;
        for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
            names.push_back(entry->path().filename());
        }
        if (error && error.value() != ENOENT) fail_to("list", folder, error.value());
        std::ranges::sort(names);
        return names;
    }

    std::unique_ptr<FileWriter> create(const std::string& path) override { return std::make_unique<LocalWriter>(path); }

    bool put_if_absent(const std::string& path, std::string_view content,
                       const std::vector<std::string>& after) override {
        const auto staged = staging_path(path);
        try {
            write(staged, content);
            std::set<std::string> paths{staged};
            for (const auto& file : after) paths.insert({file, folder_of(file)});
            sync_together({paths.begin(), paths.end()});
            if (!rename_if_absent(staged, path)) {
                unlink(staged.c_str());
                return false;
            }
        } catch (...) {
            unlink(staged.c_str());
            throw;
        }
        sync_path(folder_of(path));
        return true;
    }

    void publish(const std::string& from, const std::string& to) override {
        sync_path(from);
        if (rename(from.c_str(), to.c_str()) != 0) fail_to("create", to);
    }

    void append(const std::string& path, std::string_view bytes) override {
        std::error_code error;
        std::filesystem::create_directories(folder_of(path), error);
        const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
        if (!file.is_open()) fail_to("open", path);
        file.write(bytes);
    }

    void remove(const std::string& path) override {
        if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("remove", path);
    }

    void remove_folder(const std::string& folder) override {
        std::error_code error;
        std::filesystem::remove_all(folder, error);
        if (error) fail_to("remove", folder, error.value());
    }
};

}  // namespace

FileStorePtr local_file_store() { return std::make_shared<LocalFileStore>(); }

std::string staging_path(const std::string& path) { return fmt::format("{}/.{}.tmp", folder_of(path), unique_id()); }

}  // namespace upwell
