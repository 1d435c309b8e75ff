#include "cli/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

namespace upwell::cli {
namespace {

constexpr std::chrono::milliseconds kQuietPeriod{500};
constexpr int kWidth = 30;
constexpr auto kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::~ProgressBar() {
    if (drawn_) std::cerr << kEraseLine;
}

void ProgressBar::show(std::optional<double> done) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    if (elapsed < kQuietPeriod || isatty(STDERR_FILENO) == 0) return;
    std::string bar = "working";
    if (done) {
        const double share = std::clamp(*done, 0.0, 1.0);
        const int filled = static_cast<int>(share * kWidth);
        bar = fmt::format("{:█<{}}{:░<{}} {:3.0f}%", "", filled, "", kWidth - filled, share * 100);
    }
    std::cerr << fmt::format("{}{}  {:.1f} s", kEraseLine, bar, elapsed.count());
    drawn_ = true;
}

}  // namespace upwell::cli
