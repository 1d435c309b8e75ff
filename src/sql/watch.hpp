// Running a statement while the calling thread stays free to show progress and to notice Ctrl-C.
#pragma once

#include <functional>

#include "sql/session.hpp"

namespace upwell {

enum class Verdict : uint8_t { Continue, Cancel };

// Like Session::execute, but calls `watch` on this thread about twenty times a second until the statement ends.
// `watch` must not throw. A statement that is past its commit when cancelled still succeeds.
duckdb::unique_ptr<duckdb::MaterializedQueryResult> execute_watched(Session& session, const std::string& statement,
                                                                    const Parameters& parameters,
                                                                    const std::function<Verdict()>& watch);

}  // namespace upwell
