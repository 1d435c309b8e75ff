// Decoded columns and indexes over immutable files. Nothing here is needed for an answer: an entry that is missing,
// damaged or over the budget is made again from the lake. Processes of one user share the files.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"

namespace upwell {

class Entry;
struct EntryContent;

struct CacheOptions {
    std::filesystem::path folder;
    // With none, nothing is written. Unset, it is a tenth of the folder's disk.
    std::optional<uint64_t> budget_bytes;

    // From UPWELL_CACHE_DIR and UPWELL_CACHE_SIZE.
    static CacheOptions from_environment();
};

// Thread-safe.
class Cache {
public:
    // A file of fewer rows is decoded again by each process, which is as quick as opening an entry.
    static constexpr uint64_t kFewestRowsOnDisk = 8192;

    explicit Cache(CacheOptions options);

    bool is_off() const { return options_.budget_bytes == 0; }
    // An estimate about that many rows, which stays the same once made so that plans do too.
    double remember(uint64_t key, uint64_t rows, const std::function<double()>& estimate);
    // For after Fault::CacheDamage. Drops what this process holds, and from now on tests each file whole as it opens.
    void distrust();
    // Does the work, and once more after distrust() if it meets damage.
    template <class Work>
    auto despite_damage(const Work& work) {
        try {
            return work();
        } catch (const std::exception& error) {
            if (!is_fault(error, Fault::CacheDamage)) throw;
        }
        distrust();
        return work();
    }

    // The rest is for this folder. Entries are named by a group, which is a folder, and a key within it.

    std::shared_ptr<const Entry> open(uint64_t group, uint64_t key);
    bool has(uint64_t group, uint64_t key);
    std::vector<uint64_t> list(uint64_t group);
    // `rows` tells whether it is worth a file.
    std::shared_ptr<const Entry> create(uint64_t group, uint64_t key, EntryContent content, uint64_t rows);

    // Objects that this process keeps at hand, up to a bound on their number and on the memory that they hold.
    std::shared_ptr<void> held(uint64_t key);
    void hold(uint64_t key, std::shared_ptr<void> object, size_t memory_bytes);
    // Held while an entry of that key is made, so that it is made once.
    std::mutex& maker_of(uint64_t key) { return makers_.at(key % makers_.size()); }

private:
    struct Held {
        std::shared_ptr<void> object;
        size_t memory_bytes = 0;
        uint64_t last_use = 0;
    };

    // Empty if there is to be no folder, or it cannot be had.
    const std::filesystem::path& folder();
    std::filesystem::path path_of(uint64_t group, uint64_t key);
    void make_room(uint64_t bytes);

    CacheOptions options_;
    std::once_flag opened_;
    std::filesystem::path folder_;
    uint64_t budget_bytes_ = 0;
    std::atomic<bool> is_trusted_ = true;
    std::array<std::mutex, 64> makers_;

    std::mutex mutex_;
    std::unordered_map<uint64_t, Held> held_;
    size_t held_bytes_ = 0;
    uint64_t uses_ = 0;
};

}  // namespace upwell
