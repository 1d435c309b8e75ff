// Finding rows by their primary key.
#pragma once

#include "cache/index.hpp"
#include "table/scan.hpp"

namespace upwell {

IndexDefinition key_index(const Schema& schema, const Positions& key);

// As RowFinder::find, if the filters give the whole key. The index and the columns are made only once the scans that
// they would have spared have cost as much, so a single look-up never waits for them.
std::optional<std::vector<RowFinder::Row>> find_by_key(duckdb::ClientContext& context, Cache& cache,
                                                       const FileSetPtr& files, const Positions& key,
                                                       const ReadRequest& request);

}  // namespace upwell
