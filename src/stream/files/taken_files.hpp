// The files that a streaming table has taken from one source.
#pragma once

#include "stream/files/listing.hpp"
#include "stream/key_set.hpp"

namespace upwell::files {

// What to do about a file that has been written again since it was taken.
enum class Overwrites : uint8_t { StopIfResized, Ignore, TakeAgain };

// Adds those that are new to the set, and returns them.
std::vector<ListedFile> take_new_files(KeySet& taken, const std::vector<ListedFile>& present, Overwrites overwrites);
// The relative paths of those that are gone, or are no longer as they were taken. Sorted.
std::vector<std::string> lost_files(const KeySet& taken, const std::vector<ListedFile>& present);

}  // namespace upwell::files
