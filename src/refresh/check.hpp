// CHECK MATERIALIZED VIEW. Private to this folder.
#pragma once

#include "refresh/workshop.hpp"

namespace upwell {

// See Refresher::check().
CheckResult check_view(Workshop& workshop, const Caller& caller, const CatalogObject& view);

}  // namespace upwell
