#pragma once

#include <duckdb/planner/operator/logical_get.hpp>
#include <set>

#include "table/file_reader.hpp"
#include "table/snapshot.hpp"

namespace upwell {

// False if the file's partition or statistics show that none of its rows passes the filters.
bool may_match(duckdb::ClientContext& context, const ReadRequest& request, const DataFile& file);

// The ids of the files whose partition fails a condition on the scan's output. DuckDB makes no filter of a condition
// that can throw, such as one with a cast.
std::set<uint64_t> files_failing(duckdb::ClientContext& context, const duckdb::LogicalGet& scan, const FileSet& rows,
                                 const duckdb::Expression& condition);

}  // namespace upwell
