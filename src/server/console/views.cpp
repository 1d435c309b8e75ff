#include "server/console/views.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::server {
namespace {

constexpr int kMostRefreshes = 100;

Json find_view(WatchedSession& session, const std::string& name) {
    return session.records(fmt::format("SELECT name, query FROM materialized_views({})", quote_value(name))).at(0);
}

// The catalog's own spelling, so that a client's text is never part of a statement.
std::string sql_name(WatchedSession& session, const std::string& name) { return find_view(session, name).at("name"); }

}  // namespace

Json list_views(WatchedSession& session) {
    return session.records("SELECT * EXCLUDE (query) FROM materialized_views()");
}

Json view_details(WatchedSession& session, const std::string& name) {
    auto view = find_view(session, name);
    view["history"] = session.records(
        fmt::format("FROM (FROM refresh_history({}) ORDER BY started_at DESC LIMIT {}) ORDER BY started_at",
                    quote_value(name), kMostRefreshes));
    return view;
}

std::string view_plan(WatchedSession& session, const std::string& name) {
    std::string plan;
    for (const auto& line : session.records("EXPLAIN REFRESH MATERIALIZED VIEW " + sql_name(session, name)))
        plan += line.at("plan").get<std::string>() + '\n';
    return plan;
}

void act_on_view(WatchedSession& session, const std::string& name, const std::string& action) {
    static const std::map<std::string, std::string> statements{{"refresh", "REFRESH MATERIALIZED VIEW {}"},
                                                               {"refresh_full", "REFRESH MATERIALIZED VIEW {} FULL"},
                                                               {"suspend", "ALTER MATERIALIZED VIEW {} SUSPEND"},
                                                               {"resume", "ALTER MATERIALIZED VIEW {} RESUME"}};
    const auto found = statements.find(action);
    if (found == statements.end()) {
        fail(duckdb::ExceptionType::INVALID_INPUT, "the action is refresh, refresh_full, suspend or resume, and not {}",
             quote_value(action));
    }
    session.execute(fmt::format(fmt::runtime(found->second), sql_name(session, name)));
}

}  // namespace upwell::server
