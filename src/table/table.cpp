#include "table/table.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/changes.hpp"
#include "table/delta/checkpoint.hpp"
#include "table/delta/conflicts.hpp"

namespace upwell {
namespace {

constexpr size_t kRecentVersions = 32;

int64_t version_after(const SnapshotPtr& snapshot) { return snapshot ? snapshot->version + 1 : 0; }

// In proportion to a checkpoint's size, so that the log stays linear in the number of commits.
size_t bytes_between_checkpoints(const Snapshot& snapshot) {
    return std::max(size_t{128} << 10U, 256 * snapshot.rows->files.size());
}

}  // namespace

Table::Table(Host host, std::string location)
    : host_(std::move(host)),
      location_(std::move(location)),
      log_(host_.store, location_ + "/_delta_log", "parquet"),
      keep_(host_.store, location_),
      replay_(host_, location_) {}

SnapshotPtr Table::latest() {
    const std::scoped_lock lock(mutex_);
    if (latest_) {
        const auto known = latest_->version;
        try {
            catch_up();
            // Entries are removed oldest first. So if this one is still there, none was missed.
            if (!log_.has(known)) forget();
        } catch (...) {
            forget();
            throw;
        }
    }
    if (!latest_) load();
    return latest_;
}

SnapshotPtr Table::at(int64_t version) {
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
        if (latest_ && latest_->version == version) return latest_;
    }
    auto snapshot = read_checkpoint(log_.list(), version);
    while (version_after(snapshot) <= version) {
        const auto entry = read_next(snapshot);
        if (!entry) return nullptr;
        snapshot = entry->step.snapshot;
    }
    return snapshot;
}

std::optional<delta::Commit> Table::commit_of(int64_t version) const {
    const auto text = version < 0 ? std::nullopt : log_.read(version);
    if (!text) return std::nullopt;
    const auto path = log_.entry_path(version);
    auto commit = delta::decode_commit(*text, path);
    if (commit.time_ms == 0) commit.time_ms = host_.store->status(path).value_or(FileStatus()).modified_ms;
    return commit;
}

std::optional<int64_t> Table::version_at(int64_t time_ms) {
    const auto versions = std::views::iota(int64_t{0}, latest()->version + 1);
    const auto later = std::ranges::partition_point(versions, [&](int64_t version) {
        const auto commit = commit_of(version);
        return !commit || commit->time_ms <= time_ms;
    });
    const int64_t version = (later - versions.begin()) - 1;
    return version >= 0 && host_.store->exists(log_.entry_path(version)) ? std::optional(version) : std::nullopt;
}

LeasePtr Table::hold(int64_t version) {
    {
        const std::scoped_lock lock(mutex_);
        if (auto shared = lease_.first == version ? lease_.second.lock() : nullptr) return shared;
    }
    auto lease = host_.leases->take(host_.store, keep_.new_path(Marker::Lease, version));
    if (version < keep_.horizon()) return nullptr;
    const std::scoped_lock lock(mutex_);
    lease_ = {version, lease};
    return lease;
}

LeasePtr Table::require_hold(int64_t version) {
    if (auto lease = hold(version)) return lease;
    raise_fault(Fault::Conflict,
                fmt::format("version {} of the table {} has been cleaned up", version, quote_value(location_)));
}

std::vector<int64_t> Table::take_own_versions() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(own_versions_, {});
}

std::vector<FileChange> Table::changes(const Snapshot& from, const Snapshot& to) {
    ensure(from.version <= to.version, "changes run forwards");
    std::vector<delta::FileTransition> transitions;
    for (auto snapshot = std::make_shared<const Snapshot>(from); snapshot->version < to.version;) {
        const auto step = step_after(snapshot);
        // Files of a schema in between could not be read with either end's.
        if (!step || (step->changes_schema && !step->transitions.empty()))
            return net_changes(delta::compare_files(from.rows->files, to.rows->files));
        transitions.insert(transitions.end(), step->transitions.begin(), step->transitions.end());
        snapshot = step->snapshot;
    }
    return net_changes(transitions);
}

SnapshotPtr Table::append(SnapshotPtr base, delta::Commit commit, const delta::KnownFiles& files,
                          const std::vector<std::string>& new_paths) {
    const int64_t start = version_after(base) - 1;
    const auto is_outrun = [&] { return start >= 0 && !log_.has(start); };
    std::vector<Entry> entries;
    for (bool is_durable = false; !is_durable;) {
        const int64_t version = version_after(base);
        const auto path = log_.entry_path(version);
        if (const auto taken = log_.read(version)) {
            const auto winner = delta::decode_commit(*taken, path);
            if (delta::conflicts(commit, winner)) {
                raise_fault(Fault::Conflict, fmt::format("another writer changed the table {} first, in version {}",
                                                         quote_value(location_), version));
            }
            entries.push_back({replay_.apply(base, version, winner, path), taken->size()});
        } else {
            if (is_outrun()) fail_outrun(start);
            // Times rise with versions, so that a time names one.
            commit.time_ms = std::max(host_.clock->now_ms(), base ? base->time_ms + 1 : 0);
            const auto text = delta::encode_commit(commit);
            auto step = replay_.apply(base, version, commit, path, files);
            is_durable = host_.store->put_if_absent(path, text, new_paths);
            if (!is_durable) continue;
            if (is_outrun()) {
                host_.store->remove(path);
                fail_outrun(start);
            }
            entries.push_back({std::move(step), text.size()});
        }
        base = entries.back().step.snapshot;
    }
    const std::scoped_lock lock(mutex_);
    own_versions_.push_back(base->version);
    for (auto& entry : entries) {
        if (entry.step.snapshot->version >= version_after(latest_)) install(std::move(entry));
    }
    return base;
}

void Table::fail_outrun(int64_t version) {
    const std::scoped_lock lock(mutex_);
    forget();
    raise_fault(Fault::Conflict, fmt::format("version {} of the table {} has been removed from its log", version,
                                             quote_value(location_)));
}

void Table::checkpoint_if_due(duckdb::ClientContext& context) {
    std::unique_lock lock(mutex_);
    if (!latest_ || bytes_since_checkpoint_ < bytes_between_checkpoints(*latest_)) return;
    bytes_since_checkpoint_ = 0;
    const auto snapshot = latest_;
    lock.unlock();
    delta::write_checkpoint(context, *host_.store, log_, snapshot->version, delta::summarize(*snapshot));
}

std::optional<Table::Entry> Table::read_next(const SnapshotPtr& before) const {
    const int64_t version = version_after(before);
    const auto text = log_.read(version);
    if (!text) return std::nullopt;
    const auto path = log_.entry_path(version);
    return Entry{replay_.apply(before, version, delta::decode_commit(*text, path), path), text->size()};
}

SnapshotPtr Table::read_checkpoint(const NumberedLog::Listing& listing, int64_t version) const {
    const auto later = std::ranges::upper_bound(listing.checkpoints, version);
    if (later == listing.checkpoints.begin()) return nullptr;
    const int64_t found = *std::prev(later);
    const auto path = log_.checkpoint_path(found);
    return replay_.apply(nullptr, found, delta::read_checkpoint(host_, path), path).snapshot;
}

std::optional<delta::Step> Table::step_after(const SnapshotPtr& before) {
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = recent_.find(version_after(before)); found != recent_.end()) return found->second;
    }
    auto entry = read_next(before);
    return entry ? std::optional(std::move(entry->step)) : std::nullopt;
}

void Table::load() {
    const auto listing = log_.list();
    try {
        latest_ = read_checkpoint(listing, listing.newest);
        catch_up();
        if (!latest_ || latest_->version < listing.newest) {
            fail(duckdb::ExceptionType::IO, "the log entry {} is missing",
                 quote_value(log_.entry_path(version_after(latest_))));
        }
    } catch (...) {
        // The next call must not take a part of the log for all of it.
        forget();
        throw;
    }
}

void Table::forget() {
    latest_.reset();
    recent_.clear();
    bytes_since_checkpoint_ = 0;
}

void Table::catch_up() {
    while (auto entry = read_next(latest_)) install(std::move(*entry));
}

void Table::install(Entry entry) {
    latest_ = entry.step.snapshot;
    bytes_since_checkpoint_ += entry.log_bytes;
    recent_[latest_->version] = std::move(entry.step);
    if (recent_.size() > kRecentVersions) recent_.erase(recent_.begin());
}

}  // namespace upwell
