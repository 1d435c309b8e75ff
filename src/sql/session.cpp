#include "sql/session.hpp"

#include <duckdb/main/database.hpp>

#include "base/activity.hpp"

namespace upwell {

struct Session::State {
    duckdb::DuckDB database{nullptr};
    duckdb::Connection connection{database};
    Activity activity;
};

Session::Session(const std::string& /*lake*/) : state_(std::make_unique<State>()) {
    execute("SET autoinstall_known_extensions = false");
    execute("SET autoload_known_extensions = false");
}

Session::~Session() = default;

duckdb::unique_ptr<duckdb::MaterializedQueryResult> Session::execute(const std::string& statement,
                                                                     const Parameters& parameters) {
    state_->activity.start();
    const Activity::Attachment attachment(state_->activity, *state_->connection.context);
    duckdb::case_insensitive_map_t<duckdb::BoundParameterData> values;
    for (const auto& [name, value] : parameters) values.emplace(name, duckdb::BoundParameterData(value));
    const auto pending = state_->connection.PendingQuery(statement, values);
    if (pending->HasError()) pending->ThrowError();
    auto result = pending->Execute();
    if (result->HasError()) result->ThrowError();
    return duckdb::unique_ptr_cast<duckdb::QueryResult, duckdb::MaterializedQueryResult>(std::move(result));
}

void Session::cancel() { state_->activity.cancel(); }

std::optional<double> Session::progress() const { return state_->activity.progress(); }

duckdb::Connection& Session::connection() { return state_->connection; }

}  // namespace upwell
