// The sections of EXPLAIN. Private to this folder.
#pragma once

#include "refresh/refresh.hpp"

namespace upwell {

// Whether it is incremental, its key, each operator's rule, and the states and indexes that it keeps.
std::string explain_view(CompiledView& view, const Workplace& place);
// What has changed, and what the refresh makes of it.
std::string explain_choice(const Refresh& refresh);
std::string explain_outcome(const RefreshRecord& record);
// With a profile, only what ran. Empty if the view has no change plan.
std::string explain_change_plan(const Refresh& refresh, const Workplace& place, const Profile* profile);

}  // namespace upwell
