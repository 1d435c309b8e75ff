#pragma once

#include <duckdb/common/shared_ptr.hpp>

#include "base/clock.hpp"
#include "base/file_store.hpp"
#include "base/lease.hpp"

namespace duckdb {
class Connection;
class DatabaseInstance;
}  // namespace duckdb

namespace upwell {

// The outside world, which tests replace.
struct Host {
    FileStorePtr store = local_and_s3_file_store();
    ClockPtr clock = std::make_shared<Clock>();
    std::shared_ptr<LeaseKeeper> leases = std::make_shared<LeaseKeeper>();
    duckdb::weak_ptr<duckdb::DatabaseInstance> database;

    // For decoding metadata, which is read outside any statement.
    duckdb::Connection connect() const;
};

}  // namespace upwell
