// Where the new files of one commit go, and what they hold.
#pragma once

#include <mutex>
#include <set>

#include "table/data_file.hpp"

namespace upwell {

namespace delta {
struct Header;
}

inline constexpr uint64_t kRowGroupRows = uint64_t{1} << 17U;
inline constexpr uint64_t kMaxFileRows = uint64_t{1} << 20U;
inline constexpr uint64_t kMaxFileBytes = uint64_t{256} << 20U;

// The files that one commit has made. Removes those that it still lists when it is destroyed. Thread-safe.
class NewFiles {
public:
    // The lease is on that version or an earlier one, and keeps a clean-up from these files.
    NewFiles(FileStorePtr store, int64_t base_version, LeasePtr lease);
    ~NewFiles();
    NewFiles(const NewFiles&) = delete;
    NewFiles& operator=(const NewFiles&) = delete;

    // A UUID for a file's name, which tells the base version.
    std::string new_id() const;
    // Nothing for a name that has no such UUID, as another engine's.
    static std::optional<int64_t> base_version_in(std::string_view name);

    void add(const std::string& path);
    // Whether it was listed.
    bool release(const std::string& path);
    const LeasePtr& lease() const { return lease_; }

private:
    FileStorePtr store_;
    int64_t base_version_;
    LeasePtr lease_;
    std::mutex mutex_;
    std::set<std::string> paths_;
};

enum class FileRole : uint8_t { Rows, State, Changes };

struct FileTarget {
    duckdb::ClientContext& context;
    NewFiles& new_files;
    TableFolderPtr folder;
    FileRole role;
    Schema schema;
    // See ParquetFile::Facts.
    int64_t position;
    Positions partition_columns;
    Positions cluster_columns;
    // How many leading columns have statistics. The cluster columns do too.
    size_t indexed_columns = 0;

    bool sorts_rows() const { return !partition_columns.empty() || !cluster_columns.empty(); }
    // A relative URI. The partition is empty for a file that stays in memory.
    std::string new_path(const delta::PartitionValues& partition) const;
    // How the name of a run starts that is sorted by the cluster columns.
    std::string run_prefix() const;
};

// For the rows of a table that has this header.
FileTarget rows_target(duckdb::ClientContext& context, NewFiles& new_files, const delta::Header& header,
                       int64_t position);

}  // namespace upwell
