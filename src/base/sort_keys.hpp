// Rows as bytes that compare as the rows do. No key is the start of another of the same types.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/function/create_sort_key.hpp>
#include <span>

namespace upwell {

class SortKeys {
public:
    // With no column, every key is empty.
    SortKeys(duckdb::DataChunk& rows, std::span<const duckdb::idx_t> columns);
    explicit SortKeys(duckdb::DataChunk& rows);

    std::string_view operator[](duckdb::idx_t row) const { return bytes_at(keys_, row); }
    // Of a flat vector of text or bytes.
    static std::string_view bytes_at(const duckdb::Vector& vector, duckdb::idx_t row) {
        const auto& bytes = duckdb::FlatVector::GetData<duckdb::string_t>(vector)[row];
        return {bytes.GetData(), bytes.GetSize()};
    }

private:
    void encode(duckdb::DataChunk& columns);

    duckdb::Vector keys_{duckdb::LogicalType::BLOB};
};

}  // namespace upwell
