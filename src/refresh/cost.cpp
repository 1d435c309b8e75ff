#include "refresh/cost.hpp"

#include <cmath>

#include "base/error.hpp"
#include "exec/estimate.hpp"

namespace upwell {
namespace {

constexpr double kTinyMs = 30;
constexpr double kCloseRatio = 1.1;
constexpr double kCrowding = 3;
// Stands for a recompute that was too small to show what a row costs.
constexpr double kAssumedRows = 200'000;
constexpr double kAssumedMs = 4;
// A shorter refresh shows mostly what any refresh costs.
constexpr double kShortestTellingMs = 10;
// A stalled machine must not teach a view to recompute for good.
constexpr double kGreatestPace = 8;

}  // namespace

double CostModel::full_ms() const {
    return (track_.full_ms + kAssumedMs) * (static_cast<double>(source_rows_) + kAssumedRows) /
           (static_cast<double>(track_.full_rows) + kAssumedRows);
}

Estimates CostModel::weigh(Execution& execution, const Nodes& change_plan, uint64_t changed_rows) {
    // A row costs more in a large change, whose groups outgrow the processor's caches and whose states are rewritten.
    const double crowding =
        1 + kCrowding * static_cast<double>(changed_rows) / (static_cast<double>(source_rows_) + kAssumedRows);
    auto cost = estimate_cost(execution, change_plan, FirstRows::Guessed);
    const auto estimates = [&] { return Estimates{cost.ms * crowding * track_.pace, full_ms()}; };
    if (why_recompute_is_cheaper(estimates())) cost = estimate_cost(execution, change_plan, FirstRows::Counted);
    plain_estimate_ms_ = cost.invested_ms < cost.ms / 4 ? cost.ms * crowding : 0;
    execution.limit_probes(cost.most_rows_to_probe);
    return estimates();
}

bool CostModel::is_worth_sifting(uint64_t rows) const {
    constexpr double kMsPerRow = 12e-6;
    return static_cast<double>(rows) * kMsPerRow < std::max(kTinyMs, full_ms());
}

void CostModel::learn_from_changes(double ms) {
    if (plain_estimate_ms_ < kShortestTellingMs) return;
    track_.pace = std::clamp(std::sqrt(track_.pace * ms / plain_estimate_ms_), 1 / kGreatestPace, kGreatestPace);
}

void CostModel::learn_from_recompute(double ms) {
    // A recompute says nothing of the pace, so a slow one fades until the changes get another try.
    track_ = {std::min(track_.pace, std::pow(track_.pace, 0.9)), ms, source_rows_};
}

bool is_tiny(const Estimates& estimates) { return estimates.incremental_ms < kTinyMs; }

std::optional<Reason> why_recompute_is_cheaper(const Estimates& estimates) {
    if (is_tiny(estimates) || estimates.incremental_ms <= kCloseRatio * estimates.full_ms) return std::nullopt;
    return Reason{"CHEAPER", fmt::format("Applying the changes would take about {:.0f} ms, and recomputing {:.0f} ms.",
                                         estimates.incremental_ms, estimates.full_ms)};
}

}  // namespace upwell
