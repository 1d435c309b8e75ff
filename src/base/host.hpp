#pragma once

#include <duckdb/common/shared_ptr.hpp>

#include "base/clock.hpp"
#include "base/file_store.hpp"
#include "base/lease.hpp"

namespace duckdb {
class DatabaseInstance;
}

namespace upwell {

// The outside world, which tests replace.
struct Host {
    FileStorePtr store = local_file_store();
    ClockPtr clock = std::make_shared<Clock>();
    std::shared_ptr<LeaseKeeper> leases = std::make_shared<LeaseKeeper>();
    // Decodes checkpoints, which are read outside any statement.
    duckdb::weak_ptr<duckdb::DatabaseInstance> database;
};

}  // namespace upwell
