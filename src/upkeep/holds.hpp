// What keeps a table's old versions from being cleaned up.
#pragma once

#include "catalog/catalog.hpp"

namespace upwell {

// A view needs this version of a table and every later one for its next refresh.
struct ViewHold {
    ObjectName view;
    bool is_dropped = false;
    int64_t version = 0;
};

// A dropped view holds on for the table's retention, in case it is undropped. Fails if a view that is not dropped
// cannot be read.
std::vector<ViewHold> view_holds(Catalog& catalog, const CatalogObject& table, int64_t retention_ms);

}  // namespace upwell
