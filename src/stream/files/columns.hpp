// The columns of a source of files.
#pragma once

#include "stream/files/listing.hpp"

namespace upwell::files {

// Those of a sample of the files, unless a schema is given, and then those of their partition folders.
Schema infer_columns(duckdb::ClientContext& context, FileStore& store, const std::vector<ListedFile>& files,
                     const FileOptions& options);
// With the given schema and the hints, but not the rescued-data column.
Schema settle_columns(const Schema& inferred, const FileOptions& options);

}  // namespace upwell::files
