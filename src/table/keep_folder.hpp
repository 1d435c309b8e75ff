// The small files by which a table's users and its clean-up keep out of each other's way.
//
// Work puts down a lease and then looks at the horizon. A clean-up raises the horizon and then looks at the leases. So
// one of the two always sees the other.
#pragma once

#include "base/host.hpp"

namespace upwell {

enum class Marker : uint8_t {
    // Running work reads this version and later ones, and may be writing files on top of them.
    Lease,
    // The files of earlier versions may be gone.
    Horizon,
    // When each partition last changed, up to this version. It outlives the log's entries.
    LastChanges,
};

// Thread-safe.
class KeepFolder {
public:
    struct File {
        int64_t version = 0;
        std::string path;
    };

    KeepFolder(FileStorePtr store, const std::string& table_location);

    // Each call gives another.
    std::string new_path(Marker marker, int64_t version) const;
    // By version.
    std::vector<File> list(Marker marker) const;
    // Zero if there is none.
    int64_t horizon() const;
    // The oldest version that live work has a lease on.
    std::optional<int64_t> oldest_leased() const;
    std::vector<File> expired_leases() const;
    void remove_before(Marker marker, int64_t version) const;

private:
    // Nothing if the file has gone.
    std::optional<bool> is_live(const File& lease) const;

    FileStorePtr store_;
    std::string folder_;
};

}  // namespace upwell
