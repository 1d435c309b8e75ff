// A commit's change as users see it: rows that are inserted, deleted or updated.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <functional>

#include "table/snapshot.hpp"

namespace upwell {

// With `_change_type`, `_commit_version` and `_commit_timestamp` at the end. Refuses a schema that has one of them.
Schema with_change_columns(Schema schema);

// Passes rows of the table's columns and `_change_type`. A row that was only copied to another file is left out. A
// removed and an added row with one key are the two images of an update.
void read_row_changes(duckdb::ClientContext& context, const TableDefinition& table,
                      const std::vector<FileChange>& changes, const std::function<void(duckdb::DataChunk&)>& consume);

}  // namespace upwell
