// The functions that read files and Kafka, and who may use them.
#pragma once

#include "base/file_store.hpp"
#include "sql/rights.hpp"

namespace upwell {

void register_sources(duckdb::DatabaseInstance& database, FileStorePtr store,
                      const std::optional<Confinement>& confinement);

}  // namespace upwell
