// The order of the rows in the files of a partitioned or clustered table.
#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <functional>

#include "table/schema.hpp"

namespace upwell {

// Passes the rows by partition, then along a Z-order curve through the cluster columns, then in their own order. Each
// chunk is of one partition.
void arrange_rows(duckdb::ClientContext& context, std::unique_ptr<duckdb::ColumnDataCollection> rows,
                  const Positions& partition_columns, const Positions& cluster_columns,
                  const std::function<void(duckdb::DataChunk&)>& consume);

}  // namespace upwell
