// The vclusters that this process has used: a DuckDB instance for each, and so threads and memory of its own.
#pragma once

#include <condition_variable>
#include <duckdb/main/database.hpp>

#include "base/activity.hpp"
#include "catalog/catalog.hpp"

namespace upwell {

// Bounds how many do something at once. Thread-safe.
class Slots {
public:
    class Held {
    public:
        // Waits for a slot, or until the activity is cancelled.
        Held(Slots& slots, const Activity& activity);
        ~Held();
        Held(const Held&) = delete;
        Held& operator=(const Held&) = delete;

    private:
        Slots& slots_;
    };

    void resize(size_t count);

private:
    std::mutex mutex_;
    std::condition_variable freed_;
    size_t count_ = SIZE_MAX;
    size_t taken_ = 0;
};

struct Pool {
    duckdb::shared_ptr<duckdb::DatabaseInstance> database;
    Slots refreshes;
    Slots queries;
};

// Thread-safe. A pool lives as long as this does, even if its vcluster is dropped.
class Pools {
public:
    using Open = std::function<duckdb::shared_ptr<duckdb::DatabaseInstance>(const std::string& vcluster)>;

    explicit Pools(Open open) : open_(std::move(open)) {}

    // Its limits become those given.
    Pool& of(const Vcluster& vcluster);
    // Whether an internal error has made one of them useless.
    bool is_invalidated();

private:
    Open open_;
    std::mutex mutex_;
    std::map<std::string, std::pair<Pool, Vcluster>> pools_;
};

}  // namespace upwell
