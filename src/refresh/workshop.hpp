// What refreshes keep from one to the next. Private to this folder.
#pragma once

#include "refresh/compiled_view.hpp"

namespace upwell {

class Workshop {
public:
    Workshop(duckdb::DuckDB& database, Catalog& catalog, Cache& cache);

    struct KnownView {
        TablePtr table;
        std::shared_ptr<CompiledView> compiled;
        // The sources as the view last reflected them, by folder. They spare a walk through the log.
        std::map<std::string, SnapshotPtr> reflected;
    };

    Catalog& catalog() { return catalog_; }
    Cache& cache() { return cache_; }
    Worker& worker_for(const QuerySettings& settings);
    // The reference is good until the catalog changes.
    KnownView& known(const CatalogObject& view);
    int64_t now_ms() const { return catalog_.host().clock->now_ms(); }

private:
    duckdb::DuckDB& database_;
    Catalog& catalog_;
    Cache& cache_;
    std::map<std::string, Worker> workers_;
    // By folder.
    std::map<std::string, KnownView> views_;
};

}  // namespace upwell
