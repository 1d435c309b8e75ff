// When and where a materialized view is refreshed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace upwell {

inline constexpr auto kDefaultVcluster = "default";

struct Schedule {
    enum class Kind : uint8_t { Manual, Interval, Cron, OnCommit, TargetLag };

    Kind kind = Kind::Manual;
    // The interval, the lag, or the least time between runs on commit.
    int64_t period_ms = 0;
    // With one, an interval counts from it and not from the last refresh.
    std::optional<int64_t> start_ms;
    std::string cron;
    std::string time_zone;
    // When it was given to the view.
    int64_t set_ms = 0;

    bool is_timed() const { return kind == Kind::Interval || kind == Kind::Cron; }
    // Of a timed one: when it is due after a refresh at that time. INT64_MAX for never.
    int64_t next_after(int64_t refreshed_ms) const;
    // As a clause of CREATE.
    std::string sql() const;
    bool operator==(const Schedule&) const = default;
};

// The parts of a materialized view that have no bearing on its rows.
struct ViewOptions {
    Schedule schedule;
    // In lower case.
    std::string vcluster = kDefaultVcluster;
    bool is_suspended = false;
    bool allows_rewrite = true;
    // Which words it was created with.
    bool is_dynamic_table = false;
    // Its partitions are bound to settings, and each is refreshed on its own.
    bool is_parameterised = false;
    // A refresh appends what its query makes of new rows.
    bool is_streaming = false;

    bool operator==(const ViewOptions&) const = default;
};

// A named pool of compute. A limit of zero is the machine's.
struct Vcluster {
    // In lower case.
    std::string name = kDefaultVcluster;
    // False for the type ANALYTICS.
    bool runs_refreshes = true;
    int64_t threads = 0;
    int64_t memory_bytes = 0;
    int64_t concurrency = 0;

    // How many refreshes run at once.
    size_t most_refreshes() const;
    bool operator==(const Vcluster&) const = default;
};

// In milliseconds, of a word such as `minute` or `HOURS`.
std::optional<int64_t> unit_length(const std::string& word);

}  // namespace upwell
