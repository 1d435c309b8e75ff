// Each sweep puts one kind of fault at every file call of a scenario's statement.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "file_calls.hpp"
#include "scenarios.hpp"

namespace upwell::faults {

struct Report {
    size_t faults = 0;
    // Those that the statement reported, or that cut it off.
    size_t failed_statements = 0;
    // The distinct sets of files that a new session checked.
    size_t images = 0;
    // Each names its fault.
    std::vector<std::string> problems;
};

// One call fails with EIO.
Report sweep_io_errors(const Scenario& scenario);

// A write is cut short, and from then on whatever needs space fails with ENOSPC until the statement ends.
Report sweep_full_disk(const Scenario& scenario);

struct PowerLossOptions {
    // For each moment at which the files or their durability changed.
    size_t random_images = 1;
    uint64_t seed = 0;
    // Pretends that the engine left these syncs out.
    std::function<bool(const FileCall&)> omits_sync;
};

// The power goes before a call, or just after the statement has returned.
Report sweep_power_loss(const Scenario& scenario, const PowerLossOptions& options);

// A sync fails with EIO, and the power goes once the lake is in the new state, or once the views have followed.
Report sweep_power_loss_after_failed_sync(const Scenario& scenario);

}  // namespace upwell::faults
