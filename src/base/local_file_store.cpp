#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <future>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/file_store.hpp"
#include "base/location.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

[[noreturn]] void fail_to(std::string_view action, const std::string& path, int code = errno) {
    fail(duckdb::ExceptionType::IO, "cannot {} {}: {}", action, quote_value(path),
         std::generic_category().message(code));
}

class Descriptor final : public FileSource {
public:
    // Check is_open(), and then errno.
    Descriptor(const std::string& path, int flags)
        : path_(path), number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() override {
        if (is_open()) ::close(number_);
    }

    bool is_open() const { return number_ >= 0; }

    uint64_t size() const override {
        struct stat status{};
        if (fstat(number_, &status) != 0) fail_to("read", path_);
        return status.st_size;
    }

    size_t read(uint64_t offset, std::span<char> bytes) const override {
        size_t done = 0;
        while (done < bytes.size()) {
            const auto count = pread(number_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
            if (count == 0) break;
            if (count < 0 && errno != EINTR) fail_to("read", path_);
            done += std::max<ssize_t>(count, 0);
        }
        return done;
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
        is_empty_ = is_empty_ && bytes.empty();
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
        if (!is_empty_) file_->start_sync();
        file_->close();
    }

private:
    std::unique_ptr<Descriptor> file_;
    std::string buffer_;
    bool is_empty_ = true;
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
        if (!file.is_open() && errno == ENOENT) return std::nullopt;
        if (!file.is_open()) fail_to("open", path);
        const auto bytes = file.size();
        check_log_file_size(path, bytes);
        std::string content(bytes, '\0');
        content.resize(file.read(0, content));
        return content;
    }

    std::unique_ptr<FileSource> open(const std::string& path) override {
        auto file = std::make_unique<Descriptor>(path, O_RDONLY);
        if (!file->is_open() && errno == ENOENT) fail_absent(path);
        if (!file->is_open()) fail_to("open", path);
        return file;
    }

    std::optional<FileStatus> status(const std::string& path) override {
        using Kind = FileStatus::Kind;
        struct stat found{};
        if (lstat(path.c_str(), &found) != 0) {
            if (errno != ENOENT && errno != ENOTDIR) fail_to("look for", path);
            return std::nullopt;
        }
        const auto kind = S_ISREG(found.st_mode) ? Kind::File : S_ISDIR(found.st_mode) ? Kind::Folder : Kind::Other;
        return FileStatus{kind, static_cast<uint64_t>(found.st_size),
                          found.st_mtim.tv_sec * 1000 + found.st_mtim.tv_nsec / 1'000'000,
                          fmt::format("{} {}.{}", found.st_size, found.st_mtim.tv_sec, found.st_mtim.tv_nsec)};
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
            auto names = unsettled(after, folder_of(path));
            std::set<std::string> paths{staged};
            for (const auto& name : names) paths.insert(folder_of(name));
            for (const auto& file : after) {
                if (names.contains(file)) paths.insert(file);
            }
            sync_together({paths.begin(), paths.end()});
            settle(std::move(names));
            if (!rename_if_absent(staged, path)) {
                unlink(staged.c_str());
                return false;
            }
        } catch (...) {
            unlink(staged.c_str());
            throw;
        }
        sync_path(folder_of(path));
        settle({path});
        return true;
    }

    void replace(const std::string& path, std::string_view content) override {
        const auto staged = staging_path(path);
        try {
            write(staged, content);
            sync_path(staged);
            if (rename(staged.c_str(), path.c_str()) != 0) fail_to("create", path);
        } catch (...) {
            unlink(staged.c_str());
            throw;
        }
    }

    void append(const std::string& path, std::string_view bytes) override {
        if (!exists(folder_of(path))) make_folder(folder_of(path));
        const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
        if (!file.is_open()) fail_to("open", path);
        file.write(bytes);
    }

    void remove(const std::string& path) override {
        if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("remove", path);
    }

    void remove_folder(const std::string& folder) override {
        std::error_code error;
        // It stops at a file that another process has just removed.
        do {
            std::filesystem::remove_all(folder, error);
        } while (error == std::errc::no_such_file_or_directory);
        if (error) fail_to("remove", folder, error.value());
    }

private:
    // These files and this folder, and the folders above them, unless their names are known to be durable. Whoever
    // made one may have failed before syncing its parent.
    std::set<std::string> unsettled(std::vector<std::string> names, const std::string& folder) {
        const auto may_be_ours = [](const std::string& name) {
            return name != "/" &&
                   (access(folder_of(name).c_str(), R_OK | W_OK) == 0 || (errno != EACCES && errno != EROFS));
        };
        names.push_back(folder);
        const std::scoped_lock lock(mutex_);
        std::set<std::string> found;
        for (auto& name : names) {
            while (!settled_.contains(name) && may_be_ours(name) && found.insert(name).second) name = folder_of(name);
        }
        return found;
    }

    void settle(std::set<std::string> names) {
        constexpr size_t kMostRemembered = 10'000;
        const std::scoped_lock lock(mutex_);
        if (settled_.size() > kMostRemembered) settled_.clear();
        settled_.merge(names);
    }

    std::mutex mutex_;
    std::set<std::string> settled_;
};

}  // namespace

FileStorePtr local_file_store() { return std::make_shared<LocalFileStore>(); }

}  // namespace upwell
