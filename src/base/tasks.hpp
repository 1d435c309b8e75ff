#pragma once

#include <duckdb/main/client_context.hpp>
#include <functional>

namespace upwell {

// Calls the task for 0 to count - 1 on DuckDB's threads and this one, and returns when all have ended. Throws the
// first error, after which some tasks may not have run.
void run_tasks(duckdb::ClientContext& context, size_t count, const std::function<void(size_t)>& task);

inline void throw_if_interrupted(const duckdb::ClientContext& context) {
    if (context.IsInterrupted()) throw duckdb::InterruptException();
}

// For work whose failure costs only time or space later: an error in it is dropped.
void attempt(const std::function<void()>& work) noexcept;

}  // namespace upwell
