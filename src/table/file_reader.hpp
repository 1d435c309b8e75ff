// Decoding one data file, from Parquet or from memory. None of this starts a DuckDB query.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <functional>

#include "table/data_file.hpp"

namespace upwell {

class SealedFile;

enum class DeletedRows : uint8_t { Skip, Include };

// What to read. It and all that it refers to outlive the reading.
struct ReadRequest {
    const Schema& schema;
    // Positions in the schema, or DuckDB's row id or empty column.
    std::vector<duckdb::column_t> columns;
    // By position in `columns`. May be null.
    duckdb::optional_ptr<const duckdb::TableFilterSet> filters;
    DeletedRows deleted = DeletedRows::Skip;
};

// One thread's pass over some rows.
class ChunkStream {
public:
    virtual ~ChunkStream() = default;
    // The requested columns of at least one row, valid until the next call. Null at the end.
    virtual duckdb::DataChunk* next() = 0;
};

// An open file, whose parts several threads may read at once.
class FileReader {
public:
    // A row's id is `first_row_id` plus its position in the file.
    FileReader(duckdb::ClientContext& context, const ReadRequest& request, const DataFile& file,
               duckdb::row_t first_row_id = 0);
    ~FileReader();

    size_t parts() const;
    // Deleted ones included.
    uint64_t rows_in(size_t part) const;
    // The stream does not outlive the reader.
    std::unique_ptr<ChunkStream> read_part(size_t part) const;
    // Every part, in order.
    void read_all(const std::function<void(duckdb::DataChunk&)>& consume) const;

    struct Plan;

private:
    std::unique_ptr<Plan> plan_;
};

uint64_t count_parquet_rows(const Host& host, const std::string& path);
// Refuses a file whose positions would not fit in a RowBitmap.
void check_row_count(const std::string& path, uint64_t rows);

// Passes each value that is not NULL in those of the named columns that any Parquet file has.
void read_parquet_values(duckdb::ClientContext& context, const SealedFile& file, const std::vector<std::string>& names,
                         const std::function<void(const std::string& name, const duckdb::Value& value)>& consume);

}  // namespace upwell
