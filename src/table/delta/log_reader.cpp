#include "table/delta/log_reader.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::delta {
namespace {

constexpr size_t kRecentVersions = 32;

int64_t version_after(const SnapshotPtr& snapshot) { return snapshot ? snapshot->version + 1 : 0; }

// The last version that a file such as 4.9.compacted.json sums up, of what follows the first in its name.
std::optional<int64_t> compacted_until(const std::string& suffix) {
    constexpr std::string_view kEnd = ".compacted.json";
    if (!suffix.ends_with(kEnd) || suffix.size() == kEnd.size()) return std::nullopt;
    return whole_number(suffix.substr(1, suffix.size() - kEnd.size() - 1));
}

Commit read_compacted(FileStore& store, const std::string& path) {
    auto commit = decode_commit(store.read_existing(path), path);
    std::set<std::string> seen;
    for (const auto* files : {&commit.adds, &commit.removes}) {
        for (const auto& file : *files) {
            const auto vector = file.vector.value_or(VectorRef());
            if (!seen.insert(fmt::format("{} {} {}", file.path, vector.path_or_inline, vector.offset.value_or(0)))
                     .second)
                fail_damaged(path, "it has two actions for " + quote_value(file.path));
        }
    }
    return commit;
}

}  // namespace

LogReader::LogReader(Host host, std::string location, std::optional<std::string> external_id)
    : host_(std::move(host)),
      location_(std::move(location)),
      log_(host_.store, location_ + "/_delta_log", "parquet"),
      replay_(host_, location_, std::move(external_id)) {}

SnapshotPtr LogReader::latest() {
    const std::scoped_lock lock(mutex_);
    if (latest_) {
        const auto known = latest_->version;
        try {
            catch_up();
            if (!still_has(known)) forget();
        } catch (...) {
            forget();
            // Otherwise the entries were those of another table.
            if (still_has(known)) throw;
        }
    }
    if (!latest_) load();
    return latest_;
}

SnapshotPtr LogReader::at(int64_t version) {
    if (version < 0) return nullptr;
    bool is_ahead = false;
    {
        const std::scoped_lock lock(mutex_);
        is_ahead = version >= version_after(latest_);
    }
    if (is_ahead && latest()->version < version) return nullptr;
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = recent_.find(version); found != recent_.end()) return found->second.snapshot;
        for (const auto& known : {latest_, past_}) {
            if (known && known->version == version) return known;
        }
    }
    auto snapshot = approach(log_.list(), version);
    while (version_after(snapshot) <= version) {
        const auto entry = read_next(snapshot);
        if (!entry) return nullptr;
        snapshot = entry->step.snapshot;
    }
    const std::scoped_lock lock(mutex_);
    return past_ = snapshot;
}

std::optional<Commit> LogReader::commit_of(int64_t version) const {
    const auto text = version < 0 ? std::nullopt : log_.read(version);
    if (!text) return std::nullopt;
    const auto path = log_.entry_path(version);
    auto commit = decode_commit(*text, path);
    if (commit.time_ms == 0) commit.time_ms = host_.store->status(path).value_or(FileStatus()).modified_ms;
    return commit;
}

std::optional<VersionInfo> LogReader::describe(int64_t version) {
    const auto commit = commit_of(version);
    if (!commit) return std::nullopt;
    VersionInfo info{commit->time_ms,         commit->operation, commit->parameters, {},
                     commit->is_blind_append, commit->engine};
    for (const auto& [word, files] : {std::pair("Added", &commit->adds), std::pair("Removed", &commit->removes)}) {
        info.metrics[fmt::format("num{}Files", word)] = std::ssize(*files);
        auto& bytes = info.metrics[fmt::format("num{}Bytes", word)];
        for (const auto& file : *files) bytes += static_cast<int64_t>(file.bytes);
    }
    return info;
}

int64_t LogReader::oldest_version() {
    const auto listing = log_.list();
    const auto checkpoints = checkpoints_in(log_, listing);
    return listing.oldest == 0 || checkpoints.empty() ? listing.oldest : checkpoints.begin()->first;
}

std::optional<Step> LogReader::step(const SnapshotPtr& before, int64_t version) {
    ensure(version == version_after(before), "a step is of one commit");
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = recent_.find(version); found != recent_.end()) return found->second;
    }
    auto entry = read_next(before);
    return entry ? std::optional(std::move(entry->step)) : std::nullopt;
}

void LogReader::adopt(std::vector<Entry> entries) {
    const std::scoped_lock lock(mutex_);
    for (auto& entry : entries) {
        if (entry.step.snapshot->version >= version_after(latest_)) install(std::move(entry));
    }
}

void LogReader::start_over() {
    const std::scoped_lock lock(mutex_);
    forget();
}

SnapshotPtr LogReader::latest_after(const std::function<size_t(const Snapshot&)>& log_bytes) {
    const std::scoped_lock lock(mutex_);
    if (!latest_ || bytes_since_checkpoint_ < log_bytes(*latest_)) return nullptr;
    bytes_since_checkpoint_ = 0;
    return latest_;
}

std::optional<LogReader::Entry> LogReader::read_next(const SnapshotPtr& before) const {
    const int64_t version = version_after(before);
    const auto text = log_.read(version);
    if (!text) return std::nullopt;
    const auto path = log_.entry_path(version);
    return Entry{replay_.apply(before, version, decode_commit(*text, path), path), text->size()};
}

SnapshotPtr LogReader::approach(const NumberedLog::Listing& listing, int64_t version) const {
    SnapshotPtr snapshot;
    const auto checkpoints = checkpoints_in(log_, listing);
    // A writer that crashed may have left an empty file.
    const auto is_empty = [&](const auto& path) { return host_.store->status(path).value_or(FileStatus()).bytes == 0; };
    for (auto later = checkpoints.upper_bound(version); !snapshot && later != checkpoints.begin();) {
        const auto& [found, parts] = *--later;
        try {
            snapshot = replay_.apply(nullptr, found, read_checkpoint(host_, parts), parts.front()).snapshot;
        } catch (const std::exception& error) {
            if (is_fault(error, Fault::Absent) || std::ranges::none_of(parts, is_empty)) throw;
        }
    }
    for (const auto& [first, suffix] : listing.others) {
        const auto last = compacted_until(suffix);
        if (!last || *last > version || *last < first || first < version_after(snapshot)) continue;
        // The entries are the better witness, since some writers compact them wrongly.
        const auto& entries = listing.entries;
        if (std::ranges::upper_bound(entries, *last) - std::ranges::lower_bound(entries, first) > *last - first)
            continue;
        while (version_after(snapshot) < first) {
            const auto entry = read_next(snapshot);
            if (!entry) return snapshot;
            snapshot = entry->step.snapshot;
        }
        const auto path = fmt::format("{}/{:020}{}", log_.folder(), first, suffix);
        snapshot = replay_.apply(snapshot, *last, read_compacted(*host_.store, path), path).snapshot;
    }
    return snapshot;
}

void LogReader::load() {
    const auto listing = log_.list();
    try {
        latest_ = approach(listing, INT64_MAX - 1);
        catch_up();
        if (!latest_ || latest_->version < listing.newest) {
            raise_fault(Fault::Absent, fmt::format("the log entry {} is missing",
                                                   quote_value(log_.entry_path(version_after(latest_)))));
        }
    } catch (...) {
        // The next call must not take a part of the log for all of it.
        forget();
        throw;
    }
}

void LogReader::forget() {
    latest_.reset();
    recent_.clear();
    past_.reset();
    bytes_since_checkpoint_ = 0;
}

void LogReader::catch_up() {
    while (auto entry = read_next(latest_)) install(std::move(*entry));
}

void LogReader::install(Entry entry) {
    // One from a checkpoint has no step, and a refresh is about to ask for it.
    if (latest_ && recent_.empty()) past_ = latest_;
    latest_ = entry.step.snapshot;
    bytes_since_checkpoint_ += entry.log_bytes;
    recent_[latest_->version] = std::move(entry.step);
    if (recent_.size() > kRecentVersions) recent_.erase(recent_.begin());
}

}  // namespace upwell::delta
