#include "sql/values.hpp"

namespace upwell {

void append_rows(duckdb::ColumnDataCollection& collection, const std::vector<ValueRow>& rows) {
    for (size_t first = 0; first < rows.size(); first += STANDARD_VECTOR_SIZE) {
        const auto count = std::min<size_t>(STANDARD_VECTOR_SIZE, rows.size() - first);
        duckdb::DataChunk chunk;
        chunk.Initialize(duckdb::Allocator::DefaultAllocator(), collection.Types(), count);
        for (size_t row = 0; row < count; ++row) {
            for (size_t column = 0; column < chunk.ColumnCount(); ++column)
                chunk.SetValue(column, row, rows[first + row].at(column));
        }
        chunk.SetCardinality(count);
        collection.Append(chunk);
    }
}

}  // namespace upwell
