#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/main/client_context.hpp>
#include <functional>

namespace upwell {

// Sorts rows by bytes that the caller makes, on the calling thread and with no query. Spills what does not fit in
// memory. The context needs no transaction, and its interrupt stops the work.
class Sorter {
public:
    Sorter(duckdb::ClientContext& context, duckdb::vector<duckdb::LogicalType> types);
    ~Sorter();

    // `key_of` appends a row's key to an empty string.
    void add(duckdb::DataChunk& rows, const std::function<void(duckdb::idx_t row, std::string& key)>& key_of);
    // Passes flat chunks that have the key as one more column. Rows of equal keys come in any order.
    void finish(const std::function<void(duckdb::DataChunk&)>& consume);

private:
    struct Large;

    duckdb::ClientContext& context_;
    duckdb::vector<duckdb::LogicalType> types_;
    // All the rows, while they fit in one chunk.
    duckdb::DataChunk few_;
    std::unique_ptr<Large> large_;
};

}  // namespace upwell
