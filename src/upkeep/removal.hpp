#pragma once

#include <optional>

#include "catalog/object.hpp"

namespace upwell {

enum class RunMode : uint8_t { Real, Dry };

// Something that a clean-up did away with, or would.
struct Removal {
    // Empty for a table that never got its name.
    std::optional<ObjectName> name;
    // Such as "delete file".
    std::string action;
    // A path, or a partition.
    std::string target;
    std::optional<uint64_t> bytes;
};

using Removals = std::vector<Removal>;

}  // namespace upwell
