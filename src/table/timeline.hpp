#pragma once

#include "table/changes.hpp"

namespace upwell {

// The commit that made a version, as a history shows it.
struct VersionInfo {
    int64_t time_ms = 0;
    std::string operation;
    std::map<std::string, std::string> parameters;
    std::map<std::string, int64_t> metrics;
    bool is_blind_append = false;
    std::string engine;
};

// A table's history of snapshots, in any format. Iceberg's versions are ids that have no order. Thread-safe.
class Timeline {
public:
    virtual ~Timeline() = default;

    // Returns the same pointer when nothing is new.
    virtual SnapshotPtr latest() = 0;
    // Null if the table does not have that version.
    virtual SnapshotPtr at(int64_t version) = 0;
    // Nothing if that is no longer known.
    virtual std::optional<VersionInfo> describe(int64_t version) = 0;
    // kNoVersion before the first. Nothing if that is no longer known.
    virtual std::optional<int64_t> previous(int64_t version) {
        return version > kNoVersion ? std::optional(version - 1) : std::nullopt;
    }
    // The version that the table had at that time. Nothing if it knows of none.
    virtual std::optional<int64_t> version_at(int64_t time_ms);
    // For messages.
    virtual int64_t oldest_version() = 0;
    // `before` is of the previous version, and may be null before the first. Nothing if the version is gone.
    virtual std::optional<Step> step(const SnapshotPtr& before, int64_t version) = 0;

    // While the lease lives, no clean-up of ours removes the files of this version or a later one. Null if one may
    // have.
    virtual LeasePtr hold(int64_t /*version*/) { return std::make_shared<Lease>(); }
    // The same for a version that was the latest a moment ago, with Fault::Conflict in the place of null.
    LeasePtr require_hold(int64_t version);

    // What the commits after `from`, up to and including `to`, did to the rows. A commit that only compacts adds
    // nothing, and a row that came and went is in neither list; a rewritten row may be in both. Each file has
    // the columns of one of the two snapshots, as far as those have not been added or dropped since. Raises
    // Fault::Absent if another engine has removed a file that this takes.
    std::vector<FileChange> changes(const Snapshot& from, const Snapshot& to);

protected:
    // Whether step() may be given a snapshot from any number of such versions before this one.
    virtual bool can_leap_to(int64_t /*version*/) { return false; }

private:
    // Nothing if the commits between the two are not all to be had.
    std::optional<std::vector<FileTransition>> walk(const Snapshot& from, const Snapshot& to);
};
using TimelinePtr = std::shared_ptr<Timeline>;

}  // namespace upwell
