#pragma once

#include "table/delta/log_reader.hpp"
#include "table/keep_folder.hpp"

namespace upwell {

// A table of the lake, which we write and clean up too.
class Table final : public delta::LogReader {
public:
    // Reads nothing yet. The location is absolute.
    Table(Host host, std::string location);

    const KeepFolder& keep_folder() const { return keep_; }
    int64_t oldest_version() override;
    LeasePtr hold(int64_t version) override;

    // The versions that this process has committed since the last call.
    std::vector<int64_t> take_own_versions();

private:
    friend class PendingCommit;

    bool still_has(int64_t version) override { return log().has(version); }

    // Appends the commit after `base`, which is null for the first, and after later commits that do not conflict.
    SnapshotPtr append(SnapshotPtr base, delta::Commit commit, const delta::KnownFiles& files,
                       const std::vector<std::string>& new_paths);
    // An entry may be free because old ones were removed, and no reader would find a commit there.
    [[noreturn]] void fail_outrun(int64_t version);
    void checkpoint_if_due(duckdb::ClientContext& context);

    KeepFolder keep_;

    std::mutex mutex_;
    std::vector<int64_t> own_versions_;
    // The newest, which other work on the same version shares.
    std::pair<int64_t, std::weak_ptr<Lease>> lease_;
};
using TablePtr = std::shared_ptr<Table>;

}  // namespace upwell
