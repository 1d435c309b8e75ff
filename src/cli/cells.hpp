// The first `count` values of a column as text. The context gives the time zone.
#pragma once

#include <duckdb/common/types/vector.hpp>
#include <string>
#include <vector>

namespace upwell::cli {

// Cast to VARCHAR, and flat.
duckdb::Vector as_text(duckdb::ClientContext& context, duckdb::Vector& column, duckdb::idx_t count);

// Each as one line of strict JSON. Numbers keep all their digits; NaN and the infinities are strings.
std::vector<std::string> json_cells(duckdb::ClientContext& context, duckdb::Vector& column, duckdb::idx_t count);

}  // namespace upwell::cli
