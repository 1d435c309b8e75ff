// Errors are DuckDB's exception types, because only those keep their kind on the way out of its executor.
#pragma once

#include <fmt/format.h>

#include <duckdb/common/exception.hpp>
#include <source_location>
#include <string>
#include <string_view>

namespace upwell {

// The failures that a caller handles rather than reports.
enum class Fault : uint8_t {
    Conflict,     // another writer committed first; nothing of ours was committed
    CacheDamage,  // a cache entry failed its checksum and has been removed
    Defect,       // one of our invariants does not hold
    Absent,       // a file that was to be read is not there
};

[[noreturn]] void raise_error(duckdb::ExceptionType type, const std::string& message);
[[noreturn]] void raise_fault(Fault fault, const std::string& message);
bool is_fault(const std::exception& error, Fault fault);

// The text for a user, with DuckDB's prefix such as "Catalog Error: ".
std::string message_of(const std::exception& error);

template <class... Args>
[[noreturn]] void fail(duckdb::ExceptionType type, fmt::format_string<Args...> format, Args&&... args) {
    raise_error(type, fmt::format(format, std::forward<Args>(args)...));
}

// Stays on in release builds. Fails the statement, and neither the DuckDB instance nor the process.
inline void ensure(bool holds, std::string_view what, std::source_location where = std::source_location::current()) {
    if (!holds) raise_fault(Fault::Defect, fmt::format("{} ({}:{})", what, where.file_name(), where.line()));
}

}  // namespace upwell
