#include "refresh/cost.hpp"

#include "base/error.hpp"

namespace upwell {
namespace {

constexpr uint64_t kFewChangedRows = 100'000;
// About how many scanned rows a changed row costs.
constexpr uint64_t kChangedRowCost = 4;

}  // namespace

std::optional<Reason> why_recompute_is_cheaper(const SourceRanges& sources) {
    uint64_t changed = 0;
    uint64_t total = 0;
    for (const auto& [id, source] : sources) {
        total += source.after->rows->live_rows();
        for (const auto& change : source.changes) changed += change.rows.cardinality();
    }
    if (changed <= kFewChangedRows || changed * kChangedRowCost <= total) return std::nullopt;
    return Reason{"CHEAPER",
                  fmt::format("{} rows changed and the sources have {}, so recomputing costs less.", changed, total)};
}

}  // namespace upwell
