#pragma once

#include <optional>

#include "base/numbered_log.hpp"
#include "table/delta/replay.hpp"
#include "table/keep_folder.hpp"
#include "table/snapshot.hpp"

namespace upwell {

// A table's history of snapshots, as every process has committed it. Thread-safe.
class Table {
public:
    // Reads nothing yet. The location is absolute.
    Table(Host host, std::string location);

    const Host& host() const { return host_; }
    const std::string& location() const { return location_; }
    const NumberedLog& log() const { return log_; }
    const KeepFolder& keep_folder() const { return keep_; }

    // Costs two file look-ups when nothing is new, and then returns the same pointer.
    SnapshotPtr latest();
    // Null if the log no longer reaches that version.
    SnapshotPtr at(int64_t version);
    // The commit that made a version. Nothing if the log does not have it.
    std::optional<delta::Commit> commit_of(int64_t version) const;
    // The newest version that was committed at or before that time. Nothing if the log has none.
    std::optional<int64_t> version_at(int64_t time_ms);
    // Nothing if the log does not have the next version.
    std::optional<delta::Step> step_after(const SnapshotPtr& before);

    // While the lease lives, no clean-up removes the files of this version or a later one. Null if one may have.
    LeasePtr hold(int64_t version);
    // The same for a version that was the latest a moment ago, with Fault::Conflict in the place of null.
    LeasePtr require_hold(int64_t version);

    // The versions that this process has committed since the last call.
    std::vector<int64_t> take_own_versions();

    // What the commits after `from`, up to and including `to`, did to the rows. A commit that only compacts adds
    // nothing, and a row that came and went is in neither list; a rewritten row may be in both. Each file has
    // the columns of one of the two snapshots, as far as those have not been added or dropped since.
    std::vector<FileChange> changes(const Snapshot& from, const Snapshot& to);

private:
    friend class PendingCommit;

    // Appends the commit after `base`, which is null for the first, and after later commits that do not conflict.
    SnapshotPtr append(SnapshotPtr base, delta::Commit commit, const delta::KnownFiles& files,
                       const std::vector<std::string>& new_paths);
    // An entry may be free because old ones were removed, and no reader would find a commit there.
    [[noreturn]] void fail_outrun(int64_t version);
    void checkpoint_if_due(duckdb::ClientContext& context);

    struct Entry {
        delta::Step step;
        size_t log_bytes = 0;
    };

    // Nothing if there is no such commit. `before` is null for the first.
    std::optional<Entry> read_next(const SnapshotPtr& before) const;
    // Null if there is none up to that version.
    SnapshotPtr read_checkpoint(const NumberedLog::Listing& listing, int64_t version) const;

    // These need the mutex.
    void load();
    void forget();
    void catch_up();
    void install(Entry entry);

    Host host_;
    std::string location_;
    NumberedLog log_;
    KeepFolder keep_;
    delta::Replay replay_;

    std::mutex mutex_;
    SnapshotPtr latest_;
    // By version. A refresh nearly always asks for these.
    std::map<int64_t, delta::Step> recent_;
    size_t bytes_since_checkpoint_ = 0;
    std::vector<int64_t> own_versions_;
    // The newest, which other work on the same version shares.
    std::pair<int64_t, std::weak_ptr<Lease>> lease_;
};
using TablePtr = std::shared_ptr<Table>;

}  // namespace upwell
