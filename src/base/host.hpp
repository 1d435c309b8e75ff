#pragma once

#include "base/clock.hpp"
#include "base/file_store.hpp"

namespace upwell {

// The outside world, which tests replace.
struct Host {
    FileStorePtr store = local_file_store();
    ClockPtr clock = std::make_shared<Clock>();
};

}  // namespace upwell
