// Turning a stream of rows into data files.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>

#include "table/file_series.hpp"

namespace upwell {

// A file that can be read at once but is only in memory. A commit must rewrite it.
DataFilePtr unwritten_file(const FileTarget& target, RowBuffer rows);

// One thread's stream of rows into files. If the target sorts its rows, nothing is written until the end.
class FileSink {
public:
    // The target outlives the sink.
    explicit FileSink(const FileTarget& target);
    ~FileSink();

    void append(duckdb::DataChunk& chunk);
    void append(RowBuffer rows);
    // Null if there are no rows, or if they have filled a row group. Otherwise takes them all out of the sink.
    RowBuffer take_unwritten();
    DataFiles finish();

private:
    void buffer(duckdb::DataChunk& chunk);
    void flush_if_full();
    void write_sorted();

    const FileTarget& target_;
    RowBuffer buffer_;
    // The rows to sort, once they are many. These can spill.
    RowBuffer unsorted_;
    FileSeries files_;
};

}  // namespace upwell
