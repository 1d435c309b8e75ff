#pragma once

#include <cstddef>
#include <cstdint>

namespace upwell {

// For LLVMFuzzerCustomMutator on lines of JSON. Changing bytes mostly gives a syntax error, so this mostly changes one
// value, which may be in JSON that a string holds.
size_t mutate_json_lines(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace upwell
