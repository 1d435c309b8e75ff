#pragma once

#include "base/file_store.hpp"

namespace upwell {

// For paths of the form s3://bucket/key. The endpoint, the region and the credentials are those that AWS's own tools
// would take from the environment and the profile.
FileStorePtr s3_file_store();

}  // namespace upwell
