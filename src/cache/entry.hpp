// The bytes of one cached column or index. Private to this folder.
#pragma once

#include <atomic>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace upwell {

// Arrays, and a list of numbers that says where they are.
struct EntryContent {
    std::string bytes;
    std::vector<uint64_t> layout;

    // Returns its offset, which is aligned for any integer.
    uint64_t add(const void* data, size_t size);
    // Room for an array that the caller fills in, all zero.
    uint64_t add_room(size_t size);
    template <class T>
    T* at(uint64_t offset) {
        return reinterpret_cast<T*>(bytes.data() + offset);
    }
};

// Immutable, and so thread-safe. A file has a checksum for each block, which is tested when the block is first read.
// A damaged file is removed, and Fault::CacheDamage is raised.
class Entry {
public:
    enum class Test : uint8_t { OnFirstRead, Now };

    // Null if there is no such file, or it is found to be damaged.
    static std::shared_ptr<const Entry> open(const std::filesystem::path& path, Test test);
    // Stays in memory if the path is empty or cannot be written.
    static std::shared_ptr<const Entry> create(EntryContent content, const std::filesystem::path& path);

    Entry() = default;
    ~Entry();
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    std::span<const uint64_t> layout() const { return layout_; }
    size_t size() const { return size_; }
    bool is_in_memory() const { return path_.empty(); }
    // Whoever has it open can still read it.
    void remove_file() const;

    template <class T>
    const T* read(uint64_t offset, uint64_t count) const {
        if (tested_) test(offset, count * sizeof(T));
        return reinterpret_cast<const T*>(data_ + offset);
    }
    void prefetch(uint64_t offset) const { __builtin_prefetch(data_ + offset); }

private:
    static constexpr size_t kBlockBytes = 4096;

    static std::shared_ptr<Entry> map(const std::filesystem::path& path, int flags);
    static bool write(const std::string& bytes, const std::filesystem::path& path);
    void read_layout();
    void test(uint64_t offset, uint64_t bytes) const {
        if (offset + bytes > size_) report_damage();
        for (auto block = offset / kBlockBytes; block * kBlockBytes < offset + bytes; block++) {
            if (!tested_[block].load(std::memory_order_relaxed)) test_block(block);
        }
    }
    void test_block(uint64_t block) const;
    [[noreturn]] void report_damage() const;

    const char* data_ = nullptr;
    size_t size_ = 0;
    std::span<const uint64_t> layout_;
    std::string memory_;
    std::filesystem::path path_;
    size_t mapped_bytes_ = 0;
    uint64_t seed_ = 0;
    // Null for an entry that this process made.
    std::unique_ptr<std::atomic<bool>[]> tested_;
};
using EntryPtr = std::shared_ptr<const Entry>;

// Reads an entry's layout from the start.
class LayoutReader {
public:
    explicit LayoutReader(const Entry& entry) : rest_(entry.layout()) {}
    uint64_t next();
    bool at_end() const { return rest_.empty(); }

private:
    std::span<const uint64_t> rest_;
};

// Integers less the least of them, in as few whole bytes as they need.
class PackedInts {
public:
    static void write(std::span<const int64_t> values, EntryContent& content);

    PackedInts() = default;
    PackedInts(const Entry& entry, LayoutReader& layout);

    int64_t operator[](uint64_t index) const {
        uint64_t word = 0;
        std::memcpy(&word, entry_->read<char>(offset_ + index * width_, sizeof word), sizeof word);
        return static_cast<int64_t>(least_ + (word & mask_));
    }
    void prefetch(uint64_t index) const { entry_->prefetch(offset_ + index * width_); }
    bool is_all(int64_t value) const { return width_ == 0 && static_cast<int64_t>(least_) == value; }

private:
    const Entry* entry_ = nullptr;
    uint64_t least_ = 0;
    uint64_t width_ = 0;
    uint64_t offset_ = 0;
    uint64_t mask_ = 0;
};

}  // namespace upwell
