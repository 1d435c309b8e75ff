// read_files() and stream_files().
#pragma once

#include <duckdb/main/database.hpp>

#include "stream/files/listing.hpp"

namespace upwell::files {

void register_functions(duckdb::DatabaseInstance& database, FileStorePtr store, Guard guard);

}  // namespace upwell::files
