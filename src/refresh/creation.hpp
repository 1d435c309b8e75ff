// CREATE MATERIALIZED VIEW. Private to this folder.
#pragma once

#include "refresh/workshop.hpp"

namespace upwell {

// See Refresher::create().
bool create_view(Workshop& workshop, const Caller& caller, const NewView& view, IfExists if_exists);

}  // namespace upwell
