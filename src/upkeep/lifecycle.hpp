#pragma once

#include "catalog/catalog.hpp"
#include "upkeep/removal.hpp"

namespace upwell {

// Drops a table or view, or the partitions of a table, whose rows have not changed for its LIFECYCLE. Does nothing
// while a view depends on it.
Removals enforce_lifecycle(duckdb::ClientContext& context, Catalog& catalog, const CatalogObject& object, RunMode mode);

}  // namespace upwell
