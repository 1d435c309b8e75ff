#pragma once

#include <optional>

#include "base/numbered_log.hpp"
#include "table/delta/replay.hpp"
#include "table/snapshot.hpp"

namespace upwell {

// A table's history of snapshots, as every process has committed it. Thread-safe.
class Table {
public:
    // Reads nothing yet. The location is absolute.
    Table(Host host, std::string location);

    const Host& host() const { return host_; }
    const std::string& location() const { return location_; }
    // Costs one file look-up when nothing is new, and then returns the same pointer.
    SnapshotPtr latest();
    // Null if the log no longer reaches that version.
    SnapshotPtr at(int64_t version);
    // What the commits after `from`, up to and including `to`, did to the rows. A commit that only compacts adds
    // nothing, and a row that came and went is in neither list; a rewritten row may be in both. If the two schemas
    // differ, a file that left has the older one.
    std::vector<FileChange> changes(const Snapshot& from, const Snapshot& to);

private:
    friend class PendingCommit;

    // Appends the commit after `base`, which is null for the first, and after later commits that do not conflict.
    SnapshotPtr append(SnapshotPtr base, const delta::Commit& commit, const delta::KnownFiles& files,
                       const std::vector<std::string>& new_paths);
    // An entry may be free because old ones were removed, and no reader would find a commit there.
    void confirm_predecessor(int64_t version);
    void checkpoint_if_due(duckdb::ClientContext& context);

    struct Entry {
        delta::Step step;
        size_t log_bytes = 0;
    };

    // Nothing if there is no such commit. `before` is null for the first.
    std::optional<Entry> read_next(const SnapshotPtr& before) const;
    // Null if there is none up to that version.
    SnapshotPtr read_checkpoint(const NumberedLog::Listing& listing, int64_t version) const;
    std::optional<delta::Step> step_after(const SnapshotPtr& before);

    // These need the mutex.
    void load();
    void forget();
    void catch_up();
    void install(Entry entry);

    Host host_;
    std::string location_;
    NumberedLog log_;
    delta::Replay replay_;

    std::mutex mutex_;
    SnapshotPtr latest_;
    // By version. A refresh nearly always asks for these.
    std::map<int64_t, delta::Step> recent_;
    size_t bytes_since_checkpoint_ = 0;
};
using TablePtr = std::shared_ptr<Table>;

}  // namespace upwell
