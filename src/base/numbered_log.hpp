#pragma once

#include "base/file_store.hpp"

namespace upwell {

// A folder of JSON entries that are numbered from 0 and each written once, with checkpoints that sum up the entries
// up to and including their number. Thread-safe.
class NumberedLog {
public:
    struct Listing {
        // -1 if there is no entry.
        int64_t newest = -1;
        int64_t oldest = -1;
        // Both ascending.
        std::vector<int64_t> entries;
        std::vector<int64_t> checkpoints;
        // Whatever else is numbered like an entry: the version, and the rest of the name.
        std::vector<std::pair<int64_t, std::string>> others;
    };

    // The extension is that of a checkpoint, such as "parquet".
    NumberedLog(FileStorePtr store, std::string folder, const std::string& checkpoint_extension);

    const std::string& folder() const { return folder_; }
    std::string entry_path(int64_t version) const;
    std::string checkpoint_path(int64_t version) const;

    Listing list() const;
    // Nothing if the entry is absent.
    std::optional<std::string> read(int64_t version) const { return store_->read(entry_path(version)); }
    // Whether its entry or its checkpoint is there.
    bool has(int64_t version) const;
    // Oldest first, with the checkpoints and whatever else other engines number like entries.
    void remove_before(int64_t version) const;

private:
    FileStorePtr store_;
    std::string folder_;
    std::string checkpoint_suffix_;
};

[[noreturn]] void fail_damaged(const std::string& path, std::string_view cause);

// Refuses what a later version of Upwell wrote.
void check_format_version(int64_t found, int64_t supported, const std::string& path);

}  // namespace upwell
