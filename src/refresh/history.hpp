// The record of a view's refreshes, which lies beside its table.
#pragma once

#include "catalog/catalog.hpp"

namespace upwell {

// Why a refresh recomputed, or did work that did not follow the change.
struct Reason {
    std::string code;
    std::string sentence;
};

// How long each way of refreshing was expected to take.
struct Estimates {
    double incremental_ms = 0;
    double full_ms = 0;
};

inline constexpr auto kNoData = "NO_DATA";
inline constexpr auto kIncremental = "INCREMENTAL";
inline constexpr auto kPartition = "PARTITION";
inline constexpr auto kFull = "FULL";

enum class Trigger : uint8_t { Manual, Schedule };

struct RefreshRecord {
    // One of the four above. Of a failed refresh, what it was trying, if it got that far.
    std::string mode;
    std::optional<Reason> reason;
    // Set if there were changes to apply.
    std::optional<Estimates> estimates;
    // Set if it failed.
    std::optional<std::string> error;
    uint64_t rows_inserted = 0;
    uint64_t rows_deleted = 0;
    uint64_t rows_read = 0;
    int64_t started_ms = 0;
    double duration_ms = 0;
    // The view's version afterwards, and those of the tables that it then reflects.
    int64_t version = 0;
    std::map<std::string, int64_t> source_versions;
    Trigger trigger = Trigger::Manual;
    std::string vcluster = kDefaultVcluster;
    // Of a view whose partitions are bound to settings.
    std::string partition;
    // What the query of a streaming table counted.
    std::map<std::string, uint64_t> counts;
    bool is_running = false;
};

// Not synced, so a crash may lose the newest records, and never fails a refresh.
void record_refresh(const Table& view, const RefreshRecord& record) noexcept;
// The history shows the refresh as running while the lease lives, and as failed if its process dies first.
LeasePtr mark_running(const Table& view, const RefreshRecord& record);
// Removes what is past the history's bounds.
void shorten_history(const Table& view) noexcept;

// Oldest first.
std::vector<RefreshRecord> read_history(const Table& view);
// Costs the same however long the history is.
std::optional<RefreshRecord> last_refresh(const Table& view);
std::vector<RefreshRecord> unfinished_refreshes(const Table& view);

}  // namespace upwell
