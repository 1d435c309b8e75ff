#pragma once

#include "table/delta/actions.hpp"

namespace upwell::delta {

// Whether our commit may not follow one that was made since our base. This is Delta's WriteSerializable isolation:
// a blind append may come after anything, and counts as later than a write that did not see it.
bool conflicts(const Commit& ours, const Commit& winner);

}  // namespace upwell::delta
