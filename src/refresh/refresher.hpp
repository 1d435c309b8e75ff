// Creates and refreshes materialized views. A view's rows, its states and its position change in one commit.
#pragma once

#include "base/activity.hpp"
#include "refresh/definition.hpp"
#include "refresh/history.hpp"
#include "refresh/partition_set.hpp"
#include "refresh/pools.hpp"
#include "table/clauses.hpp"

namespace upwell {

class Workshop;

struct Caller {
    // The statement that they may cancel.
    Activity& activity;
    Trigger trigger = Trigger::Manual;
    // In the place of each view's own.
    std::optional<std::string> vcluster;
};

enum class Build : uint8_t { Immediate, Deferred };

// What may become of the rows of a streaming table that is replaced or refreshed in full.
enum class Rebuild : uint8_t { IfNothingIsLost, AllowLoss, KeepRows };

struct NewView {
    ObjectName name;
    ViewDefinition definition;
    // For the first columns, instead of the query's own.
    std::vector<std::string> column_names;
    std::vector<std::string> primary_key;
    TableClauses clauses;
    ViewOptions options;
    Build build = Build::Immediate;
    Rebuild rebuild = Rebuild::IfNothingIsLost;
};

enum class Extent : uint8_t { Changes, Everything };

struct RefreshRequest {
    CatalogObjectPtr view;
    Extent extent = Extent::Changes;
    // Under Policy::Partitions, the only ones to refresh, by the first partition column.
    std::optional<PartitionSet> only;
    // Of a view with parameters: the partition, and the session's settings as SQL expressions.
    std::optional<Partition> partition;
    std::map<std::string, std::string> settings;
    // That time has passed is no reason to refresh it, or a view that it reads. Each such commit would be a trigger.
    bool waits_for_commit = false;
    Rebuild rebuild = Rebuild::IfNothingIsLost;
};

struct Refreshed {
    CatalogObjectPtr view;
    RefreshRecord record;
    // Its own, or that of a view which it reads.
    std::exception_ptr error;
    bool moves_alone = false;
};
using OnRefreshed = std::function<void(const Refreshed&)>;

// The views whose refreshes come before this one's, each after those that it reads.
std::vector<CatalogObjectPtr> upstream_views(const CatalogState& catalog, const CatalogObject& view);

struct CheckResult {
    uint64_t rows = 0;
    // Rows that the query gives and the view lacks, and the reverse.
    uint64_t missing_rows = 0;
    uint64_t extra_rows = 0;
};

// Thread-safe: refreshes of one view take turns. A call that fails leaves the view as it was. Fault::Conflict means
// that another process refreshed the view first, and the call can be made again.
class Refresher {
public:
    Refresher(Pools& pools, Catalog& catalog);
    ~Refresher();
    // Each pool's instance needs this once.
    static void register_functions(duckdb::DatabaseInstance& database);

    // False if an existing view was left as it is. One that is replaced by the same definition is only refreshed.
    bool create(const Caller& caller, const NewView& view, IfExists if_exists);
    // The next refresh recomputes, if the new policy needs other state.
    void set_policy(const CatalogObject& view, Policy policy);
    // Of a view with parameters. False if it had not been built.
    bool drop_partition(const Caller& caller, const CatalogObject& view, const Partition& partition);
    // Stale views that it reads come first, all from one set of source versions. The extent is of the view itself.
    std::vector<Refreshed> refresh(const Caller& caller, const RefreshRequest& request);
    // The same for several, with no failure thrown. Each view is reported as it ends, on any thread.
    void refresh_all(const Caller& caller, const CatalogState& catalog, const std::vector<CatalogObjectPtr>& views,
                     const OnRefreshed& report);
    // Compares the view with its query at the view's own source versions.
    CheckResult check(const Caller& caller, const CatalogObjectPtr& view);

    std::string explain_create(const Caller& caller, const NewView& view);
    std::string explain_refresh(const Caller& caller, const RefreshRequest& request);
    // Refreshes the view, and shows what each operator did.
    std::string analyze_refresh(const Caller& caller, const RefreshRequest& request);

private:
    std::unique_ptr<Workshop> workshop_;
};

}  // namespace upwell
