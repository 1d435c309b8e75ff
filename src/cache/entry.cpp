// A file is the content, its layout, the layout's length, a checksum for each block of all that, and last its size.
#include "cache/entry.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kWord = sizeof(uint64_t);

uint64_t word_at(const char* bytes) {
    uint64_t word = 0;
    std::memcpy(&word, bytes, kWord);
    return word;
}

// Ties each block to its place in one entry.
uint64_t seed_of(const std::filesystem::path& path, uint64_t size) {
    return digest((path.parent_path().filename() / path.filename()).string(), size);
}

}  // namespace

uint64_t EntryContent::add_room(size_t size) {
    const auto offset = bytes.size();
    bytes.resize(offset + (size + kWord - 1) / kWord * kWord);
    return offset;
}

uint64_t EntryContent::add(const void* data, size_t size) {
    const auto offset = add_room(size);
    if (size > 0) std::memcpy(bytes.data() + offset, data, size);
    return offset;
}

std::shared_ptr<Entry> Entry::map(const std::filesystem::path& path, int flags) {
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return nullptr;
    // Eviction takes the files that were opened longest ago.
    futimens(file, nullptr);
    struct stat status{};
    const auto bytes = fstat(file, &status) == 0 ? static_cast<size_t>(status.st_size) : 0;
    void* data = bytes >= 3 * kWord ? mmap(nullptr, bytes, PROT_READ, MAP_SHARED | flags, file, 0) : MAP_FAILED;
    close(file);
    if (data == MAP_FAILED) return nullptr;

    auto entry = std::make_shared<Entry>();
    entry->path_ = path;
    entry->data_ = static_cast<const char*>(data);
    entry->mapped_bytes_ = bytes;
    entry->size_ = word_at(entry->data_ + bytes - kWord);
    const auto blocks = (entry->size_ + kBlockBytes - 1) / kBlockBytes;
    if (entry->size_ > bytes || entry->size_ % kWord != 0 || entry->size_ + (blocks + 1) * kWord != bytes) {
        entry->remove_file();
        return nullptr;
    }
    entry->seed_ = seed_of(path, entry->size_);
    return entry;
}

EntryPtr Entry::open(const std::filesystem::path& path, Test test) {
    const auto entry = map(path, 0);
    if (!entry) return nullptr;
    entry->tested_ = std::make_unique<std::atomic<bool>[]>(entry->size_ / kBlockBytes + 1);
    try {
        if (test == Test::Now) entry->test(0, entry->size_);
        entry->read_layout();
    } catch (const std::exception& error) {
        if (!is_fault(error, Fault::CacheDamage)) throw;
        return nullptr;
    }
    return entry;
}

bool Entry::write(const std::string& bytes, const std::filesystem::path& path) {
    const auto seed = seed_of(path, bytes.size());
    std::vector<uint64_t> tail;
    for (size_t offset = 0; offset < bytes.size(); offset += kBlockBytes) {
        tail.push_back(digest(std::string_view(bytes).substr(offset, kBlockBytes), seed + tail.size()));
    }
    tail.push_back(bytes.size());

    std::error_code error;
    std::filesystem::create_directory(path.parent_path(), error);
    const auto draft = path.parent_path() / ("draft-" + unique_id());
    std::ofstream file(draft, std::ios::binary);
    file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    file.write(reinterpret_cast<const char*>(tail.data()), static_cast<std::streamsize>(tail.size() * kWord));
    file.close();
    if (file) std::filesystem::rename(draft, path, error);
    if (file && !error) return true;
    std::filesystem::remove(draft, error);
    return false;
}

EntryPtr Entry::create(EntryContent content, const std::filesystem::path& path) {
    content.layout.push_back(content.layout.size());
    content.add(content.layout.data(), content.layout.size() * kWord);
    auto entry = !path.empty() && write(content.bytes, path) ? map(path, MAP_POPULATE) : nullptr;
    if (!entry) {
        entry = std::make_shared<Entry>();
        entry->memory_ = std::move(content.bytes);
        entry->data_ = entry->memory_.data();
        entry->size_ = entry->memory_.size();
    }
    entry->read_layout();
    return entry;
}

Entry::~Entry() {
    if (mapped_bytes_ > 0) munmap(const_cast<char*>(data_), mapped_bytes_);
}

void Entry::read_layout() {
    const auto count = *read<uint64_t>(size_ - kWord, 1);
    layout_ = {read<uint64_t>(size_ - (count + 1) * kWord, count), count};
}

void Entry::test_block(uint64_t block) const {
    const auto bytes = std::string_view(data_, size_).substr(block * kBlockBytes, kBlockBytes);
    if (digest(bytes, seed_ + block) != word_at(data_ + size_ + block * kWord)) report_damage();
    tested_[block].store(true, std::memory_order_relaxed);
}

void Entry::remove_file() const {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove(path_, ignored);
}

void Entry::report_damage() const {
    remove_file();
    raise_fault(Fault::CacheDamage, fmt::format("the cache file {} is damaged", path_.string()));
}

uint64_t LayoutReader::next() {
    ensure(!rest_.empty(), "a cache entry is not of the kind that its name says");
    const auto value = rest_.front();
    rest_ = rest_.subspan(1);
    return value;
}

void PackedInts::write(std::span<const int64_t> values, EntryContent& content) {
    const auto [least, most] = values.empty() ? std::ranges::min_max_result<int64_t>{} : std::ranges::minmax(values);
    const auto base = static_cast<uint64_t>(least);
    const auto width = static_cast<uint64_t>(std::bit_width(static_cast<uint64_t>(most) - base) + 7) / 8;
    // Every value is written and read as a whole word, so there is room for one past the end.
    const auto offset = content.add_room(values.size() * width + kWord);
    auto* out = content.at<char>(offset);
    for (const auto value : width > 0 ? values : values.first(0)) {
        const auto word = static_cast<uint64_t>(value) - base;
        std::memcpy(out, &word, kWord);
        out += width;
    }
    content.layout.insert(content.layout.end(), {base, width, offset});
}

PackedInts::PackedInts(const Entry& entry, LayoutReader& layout)
    : entry_(&entry),
      least_(layout.next()),
      width_(layout.next()),
      offset_(layout.next()),
      mask_(width_ >= kWord ? ~uint64_t{0} : (uint64_t{1} << 8 * width_) - 1) {}

}  // namespace upwell
