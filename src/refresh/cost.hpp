// The choice between probing, scanning and recomputing. Private to this folder.
#pragma once

#include "exec/execution.hpp"
#include "refresh/definition.hpp"
#include "refresh/history.hpp"

namespace upwell {

// Weighs one refresh, and learns from how long it took.
class CostModel {
public:
    // `source_rows` is how many rows the sources have now.
    CostModel(const TrackRecord& past, uint64_t source_rows) : track_(past), source_rows_(source_rows) {}

    // Also tells the execution which of its probes may become scans.
    Estimates weigh(Execution& execution, const Nodes& change_plan, uint64_t changed_rows);
    // Whether looking through that many rows for rewritten ones leaves time to beat a recompute.
    bool is_worth_sifting(uint64_t rows) const;
    void learn_from_changes(double ms);
    void learn_from_recompute(double ms);
    const TrackRecord& track() const { return track_; }

private:
    double full_ms() const;

    TrackRecord track_;
    uint64_t source_rows_;
    // Before the pace corrects it. Zero if the cache was too cold to learn anything.
    double plain_estimate_ms_ = 0;
};

// Nothing if the changes should be applied, which is preferred when the costs are close or tiny.
std::optional<Reason> why_recompute_is_cheaper(const Estimates& estimates);
bool is_tiny(const Estimates& estimates);

}  // namespace upwell
