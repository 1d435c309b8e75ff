#pragma once

#include <mutex>

#include "base/numbered_log.hpp"
#include "catalog/catalog.hpp"

namespace upwell {

// One entry of the catalog's log. What it drops goes first.
struct CatalogChange {
    std::vector<ObjectKey> dropped;
    std::vector<std::string> dropped_schemas;
    std::vector<std::string> created_schemas;
    // Each replaces any object with its key.
    std::vector<CatalogObject> created;
    // The ids of discarded objects that are so no longer, and then those that are from now on.
    std::vector<std::string> forgotten;
    std::vector<DroppedObject> discarded;
    std::vector<std::string> dropped_vclusters;
    // Each replaces any of its name.
    std::vector<Vcluster> vclusters;
};

// Stores the catalog, and knows none of its rules. Thread-safe.
class CatalogLog {
public:
    // Starts the log if there is none.
    CatalogLog(Host host, const std::string& folder);

    CatalogStatePtr latest();
    // Durable on return. False if another change came after `base` first.
    bool append(const CatalogState& base, const CatalogChange& change);

private:
    std::string encode(const CatalogChange& change) const;
    void write_checkpoint(const CatalogState& state) const;

    Host host_;
    NumberedLog log_;
    std::mutex mutex_;
    CatalogStatePtr latest_;
};

}  // namespace upwell
