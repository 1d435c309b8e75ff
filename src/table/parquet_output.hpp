#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>

#include "base/file_store.hpp"
#include "table/schema.hpp"
#include "table/seal.hpp"

namespace upwell {

// DuckDB's dictionaries take equal numbers for the same, and so would store -0.0 as 0.0 or the reverse.
enum class Dictionaries : uint8_t { Allowed, Forbidden };

// DuckDB's Parquet encoder, writing one new file. Runs on the calling thread.
class ParquetOutput {
public:
    using Notes = duckdb::vector<std::pair<std::string, std::string>>;

    // The notes go into the footer.
    ParquetOutput(duckdb::ClientContext& context, std::unique_ptr<FileWriter> file, const Schema& schema,
                  Dictionaries dictionaries, const Notes& notes = {});
    ~ParquetOutput();

    // There is at least one row. The rows are left as they are.
    void write_row_group(duckdb::ColumnDataCollection& rows);
    Seal close();
    // So far.
    uint64_t bytes() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace upwell
