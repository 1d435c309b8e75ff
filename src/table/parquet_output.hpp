#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>

#include "base/file_store.hpp"
#include "table/schema.hpp"

namespace upwell {

// DuckDB's dictionaries take equal numbers for the same, and so would store -0.0 as 0.0 or the reverse.
enum class Dictionaries : uint8_t { Allowed, Forbidden };

// DuckDB's Parquet encoder, writing one new file of a store. Runs on the calling thread.
class ParquetOutput {
public:
    ParquetOutput(duckdb::ClientContext& context, FileStore& store, const std::string& path, const Schema& schema,
                  Dictionaries dictionaries);
    ~ParquetOutput();

    // There is at least one row. The rows are left as they are.
    void write_row_group(duckdb::ColumnDataCollection& rows);
    void close();
    // So far.
    uint64_t bytes() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace upwell
