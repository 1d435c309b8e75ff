// Creates and refreshes materialized views. A view's rows, its states and its position change in one commit.
#pragma once

#include <duckdb/main/database.hpp>

#include "base/activity.hpp"
#include "cache/cache.hpp"
#include "refresh/definition.hpp"
#include "refresh/history.hpp"
#include "table/clauses.hpp"

namespace upwell {

class Workshop;

// The user's connection, which runs no query meanwhile, and the statement that they may cancel.
struct Caller {
    duckdb::ClientContext& context;
    Activity& activity;
};

struct NewView {
    ObjectName name;
    ViewDefinition definition;
    // For the first columns, instead of the query's own.
    std::vector<std::string> column_names;
    std::vector<std::string> primary_key;
    TableClauses clauses;
};

enum class Extent : uint8_t { Changes, Everything };

struct Refreshed {
    ObjectName name;
    RefreshRecord record;
};

struct CheckResult {
    uint64_t rows = 0;
    // Rows that the query gives and the view lacks, and the reverse.
    uint64_t missing_rows = 0;
    uint64_t extra_rows = 0;
};

// For one thread at a time. A call that fails leaves the view as it was. Fault::Conflict means that another process
// refreshed the view first, and the call can be made again.
class Refresher {
public:
    Refresher(duckdb::DuckDB& database, Catalog& catalog, Cache& cache);
    ~Refresher();

    void create(const Caller& caller, const NewView& view, IfExists if_exists);
    // Stale views that it reads come first, all from one set of source versions. The extent is of the view itself.
    std::vector<Refreshed> refresh(const Caller& caller, const CatalogObjectPtr& view, Extent extent);
    // Compares the view with its query at the view's own source versions.
    CheckResult check(const Caller& caller, const CatalogObjectPtr& view);

    std::string explain_create(const Caller& caller, const NewView& view);
    std::string explain_refresh(const Caller& caller, const CatalogObjectPtr& view, Extent extent);
    // Refreshes the view, and shows what each operator did.
    std::string analyze_refresh(const Caller& caller, const CatalogObjectPtr& view, Extent extent);

private:
    std::unique_ptr<Workshop> workshop_;
};

}  // namespace upwell
