// The per-file statistics of Delta's log.
#pragma once

#include <duckdb/storage/statistics/base_statistics.hpp>
#include <optional>

#include "table/bounds.hpp"
#include "table/schema.hpp"

namespace upwell::delta {

// Delta's default for how many leading columns have statistics.
inline constexpr size_t kColumnsWithStatistics = 32;

// The bounds are of the leading columns. One that some reader could misread is widened or left out.
std::string encode_statistics(uint64_t rows, const Schema& schema = {}, const std::vector<ColumnBounds>& bounds = {});

// The statistics of the same file once it has deleted rows.
std::string loosen_statistics(const std::string& statistics);

// One for each column, of text from encode_statistics. What the text does not say is unknown.
std::vector<duckdb::BaseStatistics> decode_statistics(const std::string& statistics, const Schema& schema);

// Of any writer's statistics.
std::optional<uint64_t> decode_row_count(const std::string& statistics);

}  // namespace upwell::delta
