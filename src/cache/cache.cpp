#include "cache/cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <duckdb/main/config.hpp>
#include <duckdb/main/database.hpp>
#include <random>

#include "base/error.hpp"
#include "cache/entry.hpp"

namespace upwell {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 2;
constexpr uint64_t kEstimates = 0;
constexpr size_t kMostHeldBytes = size_t{256} << 20;
// An object with no memory of its own may be a mapping, of which Linux allows a process 65,530.
constexpr size_t kBytesForMapping = kMostHeldBytes / 32'000;
constexpr size_t kBytesForObject = 512;
// The folder is measured about this often while one budget's worth is written.
constexpr uint64_t kSweepsPerBudget = 16;

std::string variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
    return value != nullptr ? value : "";
}

}  // namespace

CacheOptions CacheOptions::from_environment() {
    CacheOptions options{variable("UPWELL_CACHE_DIR")};
    if (options.folder.empty() && !variable("XDG_CACHE_HOME").empty())
        options.folder = variable("XDG_CACHE_HOME") + "/upwell";
    if (options.folder.empty() && !variable("HOME").empty()) options.folder = variable("HOME") + "/.cache/upwell";
    if (const auto size = variable("UPWELL_CACHE_SIZE"); !size.empty()) {
        try {
            options.budget_bytes = size == "0" ? 0 : duckdb::DBConfig::ParseMemoryLimit(size);
        } catch (const std::exception&) {
            fail(duckdb::ExceptionType::INVALID_INPUT,
                 "UPWELL_CACHE_SIZE is \"{}\". Give a size such as 20GB, or 0 for no cache.", size);
        }
    }
    return options;
}

Cache::Cache(CacheOptions options) : options_(std::move(options)) {}

const fs::path& Cache::folder() {
    std::call_once(opened_, [&] {
        if (is_off() || options_.folder.empty()) return;
        std::error_code error;
        fs::create_directories(options_.folder, error);
        // Hashes and sort keys are DuckDB's. The rows are the user's, so no one else may read or plant them.
        const auto own =
            fs::absolute(options_.folder, error) /
            fmt::format("v{}-duckdb-{}-user{}", kFormatVersion, duckdb::DuckDB::LibraryVersion(), geteuid());
        mkdir(own.c_str(), S_IRWXU);
        struct stat status{};
        if (lstat(own.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) return;
        if (chmod(own.c_str(), S_IRWXU) != 0) return;
        budget_bytes_ = options_.budget_bytes.value_or(fs::space(own, error).capacity / 10);
        folder_ = own;
    });
    return folder_;
}

fs::path Cache::path_of(uint64_t group, uint64_t key) {
    return folder().empty() ? fs::path() : folder() / fmt::format("{:016x}/{:016x}", group, key);
}

EntryPtr Cache::open(uint64_t group, uint64_t key) {
    return folder().empty()
               ? nullptr
               : Entry::open(path_of(group, key), is_trusted_ ? Entry::Test::OnFirstRead : Entry::Test::Now);
}

bool Cache::has(uint64_t group, uint64_t key) {
    std::error_code error;
    return fs::exists(path_of(group, key), error);
}

std::vector<uint64_t> Cache::list(uint64_t group) {
    std::vector<uint64_t> keys;
    std::error_code error;
    for (fs::directory_iterator file(path_of(group, 0).parent_path(), error); !error && file != fs::end(file);
         file.increment(error)) {
        const auto name = file->path().filename().string();
        uint64_t key = 0;
        if (std::from_chars(name.data(), name.data() + name.size(), key, 16).ptr == name.data() + name.size())
            keys.push_back(key);
    }
    return keys;
}

EntryPtr Cache::create(uint64_t group, uint64_t key, EntryContent content, uint64_t rows) {
    const bool gets_file = rows >= kFewestRowsOnDisk && !folder().empty() && content.bytes.size() <= budget_bytes_ / 2;
    if (gets_file) make_room(content.bytes.size());
    return Entry::create(std::move(content), gets_file ? path_of(group, key) : fs::path());
}

// By chance and not by a count, so that many short-lived processes sweep as often as one that lives long.
void Cache::make_room(uint64_t bytes) {
    constexpr uint64_t kLeastFileBytes = 4096;
    const auto stride = budget_bytes_ / kSweepsPerBudget;
    thread_local std::mt19937_64 random{std::random_device{}()};
    if (random() % (stride + 1) > bytes + kLeastFileBytes) return;

    std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
    uint64_t total = bytes + 2 * stride;
    std::error_code error;
    std::error_code gone;
    for (fs::recursive_directory_iterator file(folder_, error); !error && file != fs::end(file);
         file.increment(error)) {
        const auto size = std::max(file->file_size(gone), kLeastFileBytes);
        if (gone) continue;
        files.emplace_back(file->last_write_time(gone), size, file->path());
        total += size;
    }
    std::ranges::sort(files);
    for (const auto& [time, size, path] : files) {
        if (total <= budget_bytes_) break;
        fs::remove(path, gone);
        // Only if it is empty.
        fs::remove(path.parent_path(), gone);
        total -= size;
    }
}

double Cache::remember(uint64_t key, uint64_t rows, const std::function<double()>& estimate) {
    if (const auto known = held(key)) return *std::static_pointer_cast<double>(known);
    auto entry = rows >= kFewestRowsOnDisk ? open(kEstimates, key) : nullptr;
    if (!entry) entry = create(kEstimates, key, {.layout = {std::bit_cast<uint64_t>(estimate())}}, rows);
    const auto value = std::bit_cast<double>(LayoutReader(*entry).next());
    hold(key, std::make_shared<double>(value), 0);
    return value;
}

void Cache::distrust() {
    is_trusted_ = false;
    const std::scoped_lock lock(mutex_);
    held_.clear();
    held_bytes_ = 0;
}

std::shared_ptr<void> Cache::held(uint64_t key) {
    const std::scoped_lock lock(mutex_);
    const auto found = held_.find(key);
    if (found == held_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.object;
}

void Cache::hold(uint64_t key, std::shared_ptr<void> object, size_t memory_bytes) {
    memory_bytes += memory_bytes == 0 ? kBytesForMapping : kBytesForObject;
    const std::scoped_lock lock(mutex_);
    auto& slot = held_[key];
    held_bytes_ += memory_bytes - slot.memory_bytes;
    slot = {std::move(object), memory_bytes, ++uses_};
    if (held_bytes_ <= kMostHeldBytes) return;

    std::vector<std::pair<uint64_t, uint64_t>> by_age;
    by_age.reserve(held_.size());
    for (const auto& [other, entry] : held_) by_age.emplace_back(entry.last_use, other);
    std::ranges::sort(by_age);
    for (const auto& [last_use, other] : by_age) {
        if (other == key || held_bytes_ <= kMostHeldBytes * 3 / 4) break;
        held_bytes_ -= held_.extract(other).mapped().memory_bytes;
    }
}

}  // namespace upwell
