// The functions that keep a streaming table's counts, watermark and keys. docs/streaming.md describes them.
#pragma once

#include <duckdb/main/database.hpp>

namespace upwell {

inline constexpr auto kFirstSeenFunction = "stream_first_seen";
inline constexpr auto kClosedFunction = "stream_closed";

void register_stream_functions(duckdb::DatabaseInstance& database);

}  // namespace upwell
