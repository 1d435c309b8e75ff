#include "table/table.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/delta/conflicts.hpp"

namespace upwell {

Table::Table(Host host, std::string location)
    : LogReader(std::move(host), std::move(location), std::nullopt), keep_(this->host().store, this->location()) {}

int64_t Table::oldest_version() { return std::max(keep_.horizon(), LogReader::oldest_version()); }

LeasePtr Table::hold(int64_t version) {
    {
        const std::scoped_lock lock(mutex_);
        if (auto shared = lease_.first == version ? lease_.second.lock() : nullptr) return shared;
    }
    auto lease = host().leases->take(host().store, keep_.new_path(Marker::Lease, version));
    if (version < keep_.horizon()) return nullptr;
    const std::scoped_lock lock(mutex_);
    lease_ = {version, lease};
    return lease;
}

std::vector<int64_t> Table::take_own_versions() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(own_versions_, {});
}

SnapshotPtr Table::append(SnapshotPtr base, delta::Commit commit, const delta::KnownFiles& files,
                          const std::vector<std::string>& new_paths) {
    const int64_t start = base ? base->version : kNoVersion;
    const auto is_outrun = [&] { return start >= 0 && !log().has(start); };
    std::vector<Entry> entries;
    for (bool is_durable = false; !is_durable;) {
        const int64_t version = base ? base->version + 1 : 0;
        const auto path = log().entry_path(version);
        if (const auto taken = log().read(version)) {
            const auto winner = delta::decode_commit(*taken, path);
            if (delta::conflicts(commit, winner)) {
                raise_fault(Fault::Conflict, fmt::format("another writer changed the table {} first, in version {}",
                                                         quote_value(location()), version));
            }
            entries.push_back({replay().apply(base, version, winner, path), taken->size()});
        } else {
            if (is_outrun()) fail_outrun(start);
            // Times rise with versions, so that a time names one.
            commit.time_ms = std::max(host().clock->now_ms(), base ? base->time_ms + 1 : 0);
            const auto text = delta::encode_commit(commit);
            auto step = replay().apply(base, version, commit, path, files);
            is_durable = host().store->put_if_absent(path, text, new_paths);
            if (!is_durable) continue;
            if (is_outrun()) {
                host().store->remove(path);
                fail_outrun(start);
            }
            entries.push_back({std::move(step), text.size()});
        }
        base = entries.back().step.snapshot;
    }
    adopt(std::move(entries));
    const std::scoped_lock lock(mutex_);
    own_versions_.push_back(base->version);
    return base;
}

void Table::fail_outrun(int64_t version) {
    start_over();
    raise_fault(Fault::Conflict, fmt::format("version {} of the table {} has been removed from its log", version,
                                             quote_value(location())));
}

void Table::checkpoint_if_due(duckdb::ClientContext& context) {
    // In proportion to a checkpoint's size, so that the log stays linear in the number of commits.
    const auto snapshot =
        latest_after([](const Snapshot& last) { return std::max(size_t{128} << 10U, 256 * last.rows->files.size()); });
    if (snapshot)
        delta::write_checkpoint(context, *host().store, log(), snapshot->version, delta::summarize(*snapshot));
}

}  // namespace upwell
