#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <span>

#include "cache/cache.hpp"
#include "table/snapshot.hpp"

namespace upwell {

class CachedColumn;

// A row of a file set.
struct RowRef {
    // The file's position in the set.
    uint32_t file = 0;
    uint32_t row = 0;
};

// Reads some columns of any rows of a file set, deleted or not. A file's columns are decoded when first asked for.
// For one thread. The context has an open transaction.
class RowReader {
public:
    RowReader(duckdb::ClientContext& context, Cache& cache, FileSetPtr files, std::vector<duckdb::idx_t> columns);

    // At most a vector's worth of rows. The chunk is good until the next call, while the reader lives.
    duckdb::DataChunk& read(std::span<const RowRef> rows);
    void load(uint32_t file);

private:
    duckdb::ClientContext& context_;
    Cache& cache_;
    FileSetPtr files_;
    std::vector<duckdb::idx_t> columns_;
    std::vector<uint64_t> keys_;
    // By column, then by file.
    std::vector<std::vector<const CachedColumn*>> loaded_;
    std::vector<std::shared_ptr<void>> held_;
    duckdb::DataChunk chunk_;
};

// Decodes what is not yet cached, on all threads.
void load_columns(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                  const std::vector<duckdb::idx_t>& columns);

// How many rows load_columns() would have to decode for one column.
uint64_t undecoded_rows(Cache& cache, const FileSet& files, duckdb::idx_t column);

// Names a column of a table in every process.
uint64_t column_key(const FileSet& files, duckdb::idx_t column);

}  // namespace upwell
