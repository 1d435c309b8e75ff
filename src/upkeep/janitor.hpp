// Clean-up of a lake: on request, and by itself after writes.
#pragma once

#include "catalog/catalog.hpp"
#include "upkeep/removal.hpp"

namespace upwell {

// Thread-safe. Any number of processes may clean one lake at once.
class Janitor {
public:
    struct Request {
        RunMode mode = RunMode::Real;
        // Instead of each table's own.
        std::optional<int64_t> retention_ms;
    };

    explicit Janitor(Catalog& catalog) : catalog_(catalog) {}

    // Its LIFECYCLE, and then its files.
    Removals clean(duckdb::ClientContext& context, const CatalogObject& object, const Request& request);
    // Every table and view, the dropped ones too. One that fails does not stop the others, and its error comes last.
    Removals clean_lake(duckdb::ClientContext& context, const Request& request);
    // Whatever has become due through this process's commits since the last call. Never fails.
    void clean_if_due(duckdb::ClientContext& context) noexcept;

    // Until when a dropped object is kept.
    int64_t kept_until_ms(const DroppedObject& dropped, std::optional<int64_t> retention_ms = std::nullopt);

private:
    std::optional<int64_t> oldest_needed(const CatalogObject& object, int64_t retention_ms);
    bool is_worth_cleaning(const CatalogObject& object);
    // Whether this process is the one to clean the lake today.
    bool claim_today();
    void purge_dropped(const DroppedObject& dropped, const Request& request, Removals& removals);
    void remove_unfinished(const std::string& folder, RunMode mode, Removals& removals);

    Catalog& catalog_;
    std::atomic<int64_t> last_day_ = -1;
};

}  // namespace upwell
