#pragma once

#include <unordered_map>

#include "table/file_sink.hpp"
#include "table/snapshot.hpp"

namespace upwell {

class RowsEdit;

// One thread's stream of new rows. Destroying it unfinished drops them.
class RowAppender {
public:
    explicit RowAppender(RowsEdit& edit);

    // The chunk has the schema's types.
    void append(duckdb::DataChunk& chunk) { sink_.append(chunk); }
    // Rows too few for a file of their own are pooled with those of the other appenders.
    void finish();

private:
    RowsEdit& edit_;
    FileSink sink_;
};

// Pending changes to one file set. Thread-safe.
class RowsEdit {
public:
    RowsEdit(FileTarget target, FileSetPtr base);

    std::unique_ptr<RowAppender> appender() { return std::make_unique<RowAppender>(*this); }
    // The file is one of current(), and the rows are live in it.
    void remove(const DataFilePtr& file, const RowBitmap& rows);
    // Leaves just these files, which have been in the set at some time.
    void reset(DataFiles files = {});
    // The rows with the edits so far; every appender has finished. It can be scanned and read at once, and more
    // edits may follow. The commit may lay the same rows out in other files.
    FileSetPtr current();
    // The same, with no file that is only in memory, so that each is of one partition.
    FileSetPtr written();

    const FileTarget& target() const { return target_; }

private:
    friend class RowAppender;

    void apply_removals(DataFiles& files);
    void add_pool(DataFiles& files);

    FileTarget target_;
    std::mutex mutex_;
    FileSetPtr current_;
    // What has happened since `current_` was made.
    std::unordered_map<uint64_t, RowBitmap> removals_;
    DataFiles appended_;
    std::optional<FileSink> pool_;
};

}  // namespace upwell
