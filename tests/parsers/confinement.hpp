// Keeps fuzzed SQL inside the scratch folder and off the network.
#pragma once

#include <duckdb/main/connection.hpp>

#include "base/file_store.hpp"

namespace upwell {

// Takes every other file, and all extensions, from the connection's database, bounds its memory, and locks that in.
void confine(duckdb::Connection& connection, const std::string& folder);

// Upwell's own files do not pass through DuckDB. To this store, a path outside the folder is a finding.
FileStorePtr confined_store(const std::string& folder);

}  // namespace upwell
