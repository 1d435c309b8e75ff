#pragma once

#include "table/file_reader.hpp"

namespace upwell {

// False if the file's partition or statistics show that none of its rows passes the filters.
bool may_match(duckdb::ClientContext& context, const ReadRequest& request, const DataFile& file);

}  // namespace upwell
