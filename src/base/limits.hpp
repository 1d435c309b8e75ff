// What is refused for its size. docs/limits.md states these.
#pragma once

#include <cstddef>

namespace upwell {

inline constexpr size_t kMaxStatementBytes = size_t{64} << 20U;
// Of parentheses, brackets and braces.
inline constexpr size_t kMaxStatementNesting = 1000;
inline constexpr size_t kMaxColumns = 10'000;
// Other engines' JSON parsers give up on a schema of about 40 levels.
inline constexpr size_t kMaxTypeNesting = 32;
inline constexpr size_t kMaxLogEntryBytes = size_t{1} << 30U;
inline constexpr size_t kMaxJsonNesting = 256;

}  // namespace upwell
