#pragma once

#include "table/delta/replay.hpp"

namespace upwell {

// The rows that entered and left over these transitions, which are in order. Reads only the first and the last
// deletion vector of a file.
std::vector<FileChange> net_changes(const std::vector<delta::FileTransition>& transitions);

}  // namespace upwell
