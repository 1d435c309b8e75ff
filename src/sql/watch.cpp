#include "sql/watch.hpp"

#include <chrono>
#include <future>

namespace upwell {

duckdb::unique_ptr<duckdb::MaterializedQueryResult> execute_watched(Session& session, const std::string& statement,
                                                                    const Parameters& parameters,
                                                                    const std::function<Verdict()>& watch) {
    constexpr std::chrono::milliseconds kPeriod{50};
    auto result = std::async(std::launch::async, [&] { return session.execute(statement, parameters); });
    bool cancelled = false;
    while (result.wait_for(kPeriod) != std::future_status::ready) {
        cancelled = cancelled || watch() == Verdict::Cancel;
        // Repeated, because a statement that has not quite started forgets a cancel.
        if (cancelled) session.cancel();
    }
    return result.get();
}

}  // namespace upwell
