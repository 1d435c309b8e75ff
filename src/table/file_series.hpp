// Writing row groups, in their order, into files of capped size.
#pragma once

#include "table/file_target.hpp"

namespace upwell {

using RowBuffer = std::unique_ptr<duckdb::ColumnDataCollection>;

// Whether the rows are enough for a row group.
bool fills_row_group(const duckdb::ColumnDataCollection& rows);

// For one thread.
class FileSeries {
public:
    // The target outlives the series.
    explicit FileSeries(const FileTarget& target);
    ~FileSeries();

    // The rows are of that partition.
    void write(RowBuffer group, const delta::PartitionValues& partition);
    bool is_empty() const { return !open_ && files_.empty(); }
    DataFiles finish();

private:
    struct OpenFile;

    void close_file();

    const FileTarget& target_;
    std::string sorted_run_;
    std::unique_ptr<OpenFile> open_;
    DataFiles files_;
};

}  // namespace upwell
