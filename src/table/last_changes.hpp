// When the rows of each partition last changed, which LIFECYCLE asks.
#pragma once

#include "table/table.hpp"

namespace upwell {

class LastChanges {
public:
    // Up to and including the snapshot.
    LastChanges(const Table& table, const Snapshot& snapshot);

    // Of the partition that has these files in the snapshot. Where the log no longer tells, it errs on the late side.
    int64_t time_ms(const DataFiles& files) const;
    // Of any partition, or of the table's creation.
    int64_t latest_ms() const { return latest_ms_; }
    // So that the log's entries up to the snapshot may go.
    void save(const Table& table, const Snapshot& snapshot) const;

private:
    int64_t time_ms(const DataFile& file) const;
    // The version that it reaches, or -1.
    int64_t load(const Table& table, int64_t newest);

    std::map<delta::PartitionValues, int64_t> partitions_;
    // Any partition may have changed then.
    int64_t unknown_until_ms_ = 0;
    int64_t latest_ms_ = 0;
};

}  // namespace upwell
