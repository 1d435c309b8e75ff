#pragma once

#include <duckdb/main/database.hpp>

#include "catalog/catalog.hpp"
#include "refresh/pools.hpp"
#include "sql/rights.hpp"
#include "upkeep/janitor.hpp"

namespace upwell {

class Refresher;

// Of a server.
struct EngineOptions {
    std::optional<Confinement> confinement;
    // Called for each new instance. It may be empty.
    std::function<void(duckdb::DatabaseInstance&)> extend;
};

// A lake as the one database of a DuckDB instance for each vcluster, and all that lives as long as they do. It holds
// nothing durable, so one that an internal error has invalidated is simply replaced. Thread-safe.
class Engine {
public:
    // Creates the lake if it is absent.
    explicit Engine(const std::string& lake, const Host& host = {}, EngineOptions options = {});
    ~Engine();

    // That of the default vcluster.
    duckdb::DatabaseInstance& database() { return *first_; }
    Pool& pool(const std::string& vcluster) { return pools_.of(catalog_->latest()->vcluster(vcluster)); }
    const std::optional<Confinement>& confinement() const { return options_.confinement; }
    Catalog& catalog() { return *catalog_; }
    Refresher& refresher() { return *refresher_; }
    Janitor& janitor() { return janitor_; }
    bool is_invalidated();

private:
    // For what does not fit in memory. Only this user can read it.
    class SpillFolder {
    public:
        SpillFolder();
        ~SpillFolder();
        SpillFolder(const SpillFolder&) = delete;
        SpillFolder& operator=(const SpillFolder&) = delete;

        const std::string& path() const { return path_; }

    private:
        std::string path_;
    };

    duckdb::shared_ptr<duckdb::DatabaseInstance> open(const std::string& lake, const Host& host);

    EngineOptions options_;
    SpillFolder spill_folder_;
    size_t instances_ = 0;
    // The first instance owns it, and decodes its tables' metadata.
    std::weak_ptr<Catalog> shared_catalog_;
    duckdb::shared_ptr<duckdb::DatabaseInstance> first_;
    Catalog* catalog_;
    Pools pools_;
    std::unique_ptr<Refresher> refresher_;
    Janitor janitor_{*catalog_};
};

// The engine that a server's sessions and schedules share. Thread-safe.
class SharedLake {
public:
    explicit SharedLake(const std::string& lake, Host host = {}, EngineOptions options = {});

    // A new one once the last has been invalidated.
    std::shared_ptr<Engine> engine();

private:
    Host host_;
    EngineOptions options_;
    std::mutex mutex_;
    std::shared_ptr<Engine> engine_;
};

}  // namespace upwell
