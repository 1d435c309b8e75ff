// The choice that the policy AUTO makes. Private to this folder.
#pragma once

#include "refresh/job.hpp"

namespace upwell {

// Nothing if the changes should be applied, which is preferred when the costs are close or tiny.
std::optional<Reason> why_recompute_is_cheaper(const SourceRanges& sources);

}  // namespace upwell
