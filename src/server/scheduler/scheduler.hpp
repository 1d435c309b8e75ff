// Runs the schedules of a lake's views, for as long as no older server does.
#pragma once

#include <map>
#include <memory>

#include "sql/engine.hpp"

namespace upwell::server {

// Since the server started.
struct RefreshTotals {
    // By mode, or FAILED.
    std::map<std::string, uint64_t> runs;
    double seconds = 0;
    uint64_t rows_read = 0;
};

// Works on threads of its own until it is destroyed, which cancels its refreshes. Thread-safe.
class Scheduler {
public:
    explicit Scheduler(std::shared_ptr<SharedLake> lake);
    ~Scheduler();

    // False while it stands by for another server.
    bool is_active() const;
    // By the name of the view.
    std::map<std::string, RefreshTotals> totals() const;
    // Why it cannot read the lake, or empty.
    std::string trouble() const;

private:
    class Loop;
    std::unique_ptr<Loop> loop_;
};

}  // namespace upwell::server
