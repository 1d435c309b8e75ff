#include "catalog/schedule.hpp"

#include <fmt/format.h>

#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <thread>

#include "base/clock.hpp"
#include "base/cron.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

constexpr std::array<std::pair<std::string_view, int64_t>, 5> kUnits{
    {{"WEEK", 7 * kMsPerDay}, {"DAY", kMsPerDay}, {"HOUR", kMsPerHour}, {"MINUTE", 60'000}, {"SECOND", 1000}}};

std::string span_text(int64_t ms) {
    const auto* unit = std::find_if(kUnits.begin(), kUnits.end() - 1, [&](auto each) { return ms % each.second == 0; });
    return fmt::format("{} {}", ms / unit->second, unit->first);
}

}  // namespace

std::optional<int64_t> unit_length(const std::string& word) {
    auto singular = duckdb::StringUtil::Upper(word);
    if (singular.ends_with('S')) singular.pop_back();
    const auto* unit = std::ranges::find(kUnits, singular, &decltype(kUnits)::value_type::first);
    return unit == kUnits.end() ? std::nullopt : std::optional(unit->second);
}

int64_t Schedule::next_after(int64_t refreshed_ms) const {
    const auto last_ms = std::max(refreshed_ms, set_ms);
    if (kind == Kind::Cron) return Cron(cron, time_zone).next_after(last_ms).value_or(INT64_MAX);
    if (!start_ms) return last_ms + period_ms;
    return last_ms < *start_ms ? *start_ms : last_ms + period_ms - (last_ms - *start_ms) % period_ms;
}

std::string Schedule::sql() const {
    switch (kind) {
        case Kind::Manual: return "REFRESH MANUAL";
        case Kind::Cron:
            return fmt::format("SCHEDULE CRON {} AT TIME ZONE {}", quote_value(cron), quote_value(time_zone));
        case Kind::OnCommit:
            return "TRIGGER ON UPDATE" + (period_ms == 0 ? "" : " AT MOST EVERY INTERVAL " + span_text(period_ms));
        case Kind::TargetLag: return "TARGET LAG " + quote_value(span_text(period_ms));
        case Kind::Interval: break;
    }
    if (!start_ms) return "REFRESH INTERVAL " + span_text(period_ms);
    return fmt::format("REFRESH START WITH TIMESTAMP '{}+00' INTERVAL {}",
                       duckdb::Timestamp::ToString(duckdb::Timestamp::FromEpochMs(*start_ms)), span_text(period_ms));
}

size_t Vcluster::most_refreshes() const {
    // More than a small machine has cores, so that small refreshes need not wait for large ones.
    constexpr unsigned kFewest = 4;
    return concurrency > 0 ? concurrency : std::max(kFewest, std::thread::hardware_concurrency());
}

}  // namespace upwell
