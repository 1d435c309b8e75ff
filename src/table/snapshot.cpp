#include "table/snapshot.hpp"

namespace upwell {

uint64_t FileSet::live_rows() const { return upwell::live_rows(files); }

}  // namespace upwell
