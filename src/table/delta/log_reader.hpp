#pragma once

#include "base/numbered_log.hpp"
#include "table/delta/checkpoint.hpp"
#include "table/delta/replay.hpp"
#include "table/timeline.hpp"

namespace upwell::delta {

// The snapshots of a Delta table, as every process has committed them.
class LogReader : public Timeline {
public:
    const Host& host() const { return host_; }
    const std::string& location() const { return location_; }
    const NumberedLog& log() const { return log_; }

    // Costs two file look-ups when nothing is new.
    SnapshotPtr latest() override;
    SnapshotPtr at(int64_t version) override;
    std::optional<VersionInfo> describe(int64_t version) override;
    int64_t oldest_version() override;
    std::optional<Step> step(const SnapshotPtr& before, int64_t version) override;
    // Nothing if the log does not have it.
    std::optional<Commit> commit_of(int64_t version) const;

protected:
    struct Entry {
        Step step;
        size_t log_bytes = 0;
    };

    // Reads nothing yet. The location is absolute, and the id is as for Replay.
    LogReader(Host host, std::string location, std::optional<std::string> external_id);

    // Whether the log still has the version that was last read. Entries are removed oldest first, so then none after
    // it has been missed.
    virtual bool still_has(int64_t version) = 0;

    const Replay& replay() const { return replay_; }
    // Of commits that the caller has made or read, in order.
    void adopt(std::vector<Entry> entries);
    void start_over();
    // The latest known snapshot, if that many bytes of entries have come since the last time that this gave one.
    SnapshotPtr latest_after(const std::function<size_t(const Snapshot&)>& log_bytes);

private:
    // Nothing if there is no such commit. `before` is null for the first.
    std::optional<Entry> read_next(const SnapshotPtr& before) const;
    // As near to the version as a checkpoint leads, and compacted files where entries are gone. Null if they lead
    // nowhere.
    SnapshotPtr approach(const NumberedLog::Listing& listing, int64_t version) const;

    // These need the mutex.
    void load();
    void forget();
    void catch_up();
    void install(Entry entry);

    Host host_;
    std::string location_;
    NumberedLog log_;
    Replay replay_;

    std::mutex mutex_;
    SnapshotPtr latest_;
    // By version. A refresh nearly always asks for these.
    std::map<int64_t, Step> recent_;
    // The last that had to be replayed.
    SnapshotPtr past_;
    size_t bytes_since_checkpoint_ = 0;
};

}  // namespace upwell::delta
