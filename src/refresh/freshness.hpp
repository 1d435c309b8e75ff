// Whether a view has the rows that its query would give now, found without binding the query.
#pragma once

#include "refresh/definition.hpp"

namespace upwell {

using SnapshotOf = std::function<SnapshotPtr(const CatalogObjectPtr&)>;

// Against the tables and views that it names, at the snapshots given. It may say no where a refresh would find no
// change.
bool is_level(Catalog& catalog, const CatalogState& names, const ViewPosition& position, const SnapshotOf& snapshot_of);

// Also follows the views that it reads. Remembers its answers, and is for one thread.
class Staleness {
public:
    Staleness(Catalog& catalog, CatalogStatePtr names) : catalog_(catalog), names_(std::move(names)) {}

    // When the view fell behind, as far as the logs tell. Nothing if it has not, or if it has parameters.
    std::optional<int64_t> since_ms(const CatalogObject& view);

private:
    std::optional<int64_t> find(const CatalogObject& view);
    std::optional<int64_t> find(const ViewPosition& position);

    Catalog& catalog_;
    CatalogStatePtr names_;
    std::map<std::string, std::optional<int64_t>> known_;
};

}  // namespace upwell
