// The first `count` values of a column as text. The context gives the time zone.
#pragma once

#include <duckdb/common/types/vector.hpp>
#include <optional>
#include <string>
#include <vector>

namespace upwell::cli {

// As a cast to VARCHAR writes them.
std::vector<std::optional<std::string>> text_cells(duckdb::ClientContext& context, duckdb::Vector& column,
                                                   duckdb::idx_t count);

// Each as one line of strict JSON. Numbers keep all their digits; NaN and the infinities are strings.
std::vector<std::string> json_cells(duckdb::ClientContext& context, duckdb::Vector& column, duckdb::idx_t count);

}  // namespace upwell::cli
