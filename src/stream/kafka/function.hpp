// stream_kafka().
#pragma once

#include <duckdb/main/database.hpp>

namespace upwell::kafka {

void register_function(duckdb::DatabaseInstance& database);

}  // namespace upwell::kafka
