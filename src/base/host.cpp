#include "base/host.hpp"

#include <duckdb/main/connection.hpp>

#include "base/error.hpp"

namespace upwell {

duckdb::Connection Host::connect() const {
    const auto instance = database.lock();
    ensure(instance != nullptr, "a table does not outlive its DuckDB instance");
    return duckdb::Connection(*instance);
}

}  // namespace upwell
