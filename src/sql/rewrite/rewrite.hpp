// Answers parts of a user's query from materialized views that are current.
#pragma once

#include <duckdb/main/config.hpp>

namespace upwell {

inline constexpr auto kRewriteSetting = "enable_materialized_view_rewrite";

void register_rewrite(duckdb::DBConfig& config);

}  // namespace upwell
