// The files of a table, by partition.
#pragma once

#include "table/data_file.hpp"

namespace upwell {

// A value for each partition column. A table with none is one partition.
struct Partition {
    std::vector<duckdb::Value> values;

    // The same for equal values, whichever engine wrote them to the log.
    std::string key() const;
    // As a PARTITION clause has it, such as `day = '2026-01-31', shop = 7`.
    std::string text(const TableDefinition& table) const;
};

// The file is written.
Partition partition_of(const DataFile& file, const Schema& schema, const Positions& columns);
// By key. Each keeps the order of the list.
std::map<std::string, DataFiles> files_by_partition(const DataFiles& files, const Schema& schema,
                                                    const Positions& columns);

}  // namespace upwell
