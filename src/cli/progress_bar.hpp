#pragma once

#include <chrono>
#include <optional>

namespace upwell::cli {

// One line on standard error, drawn only if that is a terminal and the work is long. Destruction erases it.
class ProgressBar {
public:
    ProgressBar() = default;
    ~ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;

    // `done` is from 0 to 1. Without it, only the elapsed time shows.
    void show(std::optional<double> done);

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    bool drawn_ = false;
};

}  // namespace upwell::cli
