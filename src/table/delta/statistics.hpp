// The per-file statistics of Delta's log.
#pragma once

#include <optional>

#include "table/bounds.hpp"
#include "table/schema.hpp"

namespace upwell::delta {

// By position, of columns that are not nested.
using BoundsByColumn = std::map<duckdb::idx_t, ColumnBounds>;

// A bound that some reader could misread is widened or left out.
std::string encode_statistics(uint64_t rows, const Schema& schema = {}, const BoundsByColumn& bounds = {});
// The statistics of the same file once it has deleted rows.
std::string loosen_statistics(const std::string& statistics);

// One for each column. Nothing for one of which the text says nothing.
std::vector<std::optional<ColumnBounds>> decode_statistics(const std::string& statistics, const Schema& schema);

// Of any writer's statistics.
std::optional<uint64_t> decode_row_count(const std::string& statistics);

}  // namespace upwell::delta
