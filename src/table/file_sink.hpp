// Turning a stream of rows into data files.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <set>

#include "table/data_file.hpp"

namespace upwell {

inline constexpr uint64_t kRowGroupRows = uint64_t{1} << 17U;
inline constexpr uint64_t kMaxFileRows = uint64_t{1} << 20U;
inline constexpr uint64_t kMaxFileBytes = uint64_t{256} << 20U;

// The files that one commit has made. Removes those that it still lists when it is destroyed. Thread-safe.
class NewFiles {
public:
    explicit NewFiles(FileStorePtr store) : store_(std::move(store)) {}
    ~NewFiles();
    NewFiles(const NewFiles&) = delete;
    NewFiles& operator=(const NewFiles&) = delete;

    void add(const std::string& path);
    // Whether it was listed.
    bool release(const std::string& path);

private:
    FileStorePtr store_;
    std::mutex mutex_;
    std::set<std::string> paths_;
};

enum class FileRole : uint8_t { Rows, State };

// Where new files go, and what they hold.
struct FileTarget {
    duckdb::ClientContext& context;
    NewFiles& new_files;
    TableFolderPtr folder;
    FileRole role;
    Schema schema;
    // See ParquetFile::Facts.
    int64_t position;
};

using RowBuffer = std::unique_ptr<duckdb::ColumnDataCollection>;

// A file that can be read at once but is only in memory. A commit must rewrite it.
DataFilePtr unwritten_file(const FileTarget& target, RowBuffer rows);

// One thread's stream of rows into files of capped size.
class FileSink {
public:
    // The target outlives the sink.
    explicit FileSink(const FileTarget& target);
    ~FileSink();

    void append(duckdb::DataChunk& chunk);
    void append(RowBuffer rows);
    // Null if there are no rows, or if some have gone to a file. Otherwise takes them all out of the sink.
    RowBuffer take_unwritten();
    DataFiles finish();

private:
    struct OpenFile;

    void flush_if_full();
    void flush();
    void close_file();

    const FileTarget& target_;
    RowBuffer buffer_;
    std::unique_ptr<OpenFile> open_;
    DataFiles files_;
};

}  // namespace upwell
