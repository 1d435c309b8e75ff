// A sign to other processes that some work is still running: a file that is kept fresh, and removed at the end.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/file_store.hpp"

namespace upwell {

// Thread-safe.
class Lease {
public:
    // A file that has not been renewed for this long is that of a dead process.
    static constexpr int64_t kLifetimeMs = 600'000;

    // Does not throw if the file cannot be made, because a lake that cannot be written can still be read.
    Lease(FileStorePtr store, std::string path);
    // On what we cannot keep from being removed. It has no file.
    Lease() = default;
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    const std::string& path() const { return path_; }
    // Throws if the file could not be made, and Fault::Conflict if others may have taken this process for dead.
    void require() const;
    void renew();

private:
    bool may_have_lapsed() const;

    FileStorePtr store_;
    std::string path_;
    std::exception_ptr failure_;
    std::atomic<int64_t> renewed_ms_;
};

using LeasePtr = std::shared_ptr<Lease>;

// Renews leases, on a thread that starts with the first. Thread-safe.
class LeaseKeeper {
public:
    LeasePtr take(FileStorePtr store, std::string path);

private:
    void keep_renewing(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any stopped_;
    std::vector<std::weak_ptr<Lease>> leases_;
    std::jthread thread_;
};

}  // namespace upwell
