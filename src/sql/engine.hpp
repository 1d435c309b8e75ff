#pragma once

#include <duckdb/main/database.hpp>

#include "catalog/catalog.hpp"
#include "upkeep/janitor.hpp"

namespace upwell {

class Refresher;

// A DuckDB instance whose one database is a lake, and all that lives as long as it. It holds nothing durable, so one
// that an internal error has invalidated is simply replaced. Every connection to it starts in the default schema.
class Engine {
public:
    // Creates the lake if it is absent.
    explicit Engine(const std::string& lake, const Host& host = {});
    ~Engine();

    duckdb::DuckDB& database() { return database_; }
    Catalog& catalog() { return catalog_; }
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

    SpillFolder spill_folder_;
    duckdb::DuckDB database_;
    Catalog& catalog_;
    std::unique_ptr<Refresher> refresher_;
    Janitor janitor_{catalog_};
};

}  // namespace upwell
