#include "cli/status.hpp"

#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/text.hpp"
#include "catalog/servers.hpp"
#include "cli/output.hpp"
#include "sql/engine.hpp"
#include "sql/session.hpp"

namespace upwell::cli {
namespace {

constexpr auto kViewsForPeople = R"(
    SELECT name, state || if(is_suspended, ', suspended', '') AS state,
           coalesce(date_trunc('second', to_milliseconds(epoch_ms(now()) - epoch_ms(stale_since)))::VARCHAR, '')
               AS stale_for,
           schedule, rows,
           concat_ws(' ', strftime(last_refresh_at, '%Y-%m-%d %H:%M:%S'), last_refresh_mode) AS last_refresh
    FROM temp.views)";
constexpr auto kViewsForPrograms = R"(
    SELECT name, state, is_suspended, stale_since, schedule, rows, last_refresh_at, last_refresh_mode, last_refresh_ms,
           last_error
    FROM temp.views)";

struct StatusOptions {
    std::string lake;
    std::string format = "table";
};

// Opening a lake would create it.
void require_lake(const Host& host, const std::string& lake) {
    if (host.store->list(absolute_location(lake, "lake") + "/_catalog").empty())
        fail(duckdb::ExceptionType::IO, "there is no lake at {}", quote_value(lake));
}

std::string describe(Session& session, const std::vector<ServerSign>& servers) {
    if (servers.empty()) return "No server is running, so no schedule runs. Start one with `upwell serve`.";
    const auto since = session.execute("SELECT to_timestamp($1 // 1000)::VARCHAR",
                                       {{"1", duckdb::Value::BIGINT(servers.front().started_ms)}});
    return fmt::format("A server has been running since {}{}.", since->GetValue(0, 0).ToString(),
                       servers.size() > 1 ? fmt::format(", with {} more on standby", servers.size() - 1) : "");
}

void print_errors(Session& session) {
    const auto errors = session.execute("SELECT name, last_error FROM temp.views WHERE last_error IS NOT NULL");
    for (size_t row = 0; row < errors->RowCount(); ++row)
        std::cout << errors->GetValue(0, row).ToString() << ": " << errors->GetValue(1, row).ToString() << '\n';
}

void print_status(const StatusOptions& options) {
    const Host host;
    require_lake(host, options.lake);
    const auto lake = std::make_shared<SharedLake>(options.lake, host);
    Session session(lake, Role::Owner);
    const auto format = format_names().at(options.format);
    const bool is_for_people = format == Format::Table;
    (is_for_people ? std::cout : std::cerr) << describe(session, live_servers(lake->engine()->catalog())) << '\n';

    session.execute("CREATE TEMP TABLE views AS FROM materialized_views()");
    const auto views = session.execute(is_for_people ? kViewsForPeople : kViewsForPrograms);
    if (is_for_people && views->RowCount() == 0) {
        std::cout << "The lake has no materialized views.\n";
        return;
    }
    print_result(std::cout, *session.connection().context, *views, format, TableFit::Whole);
    if (is_for_people) print_errors(session);
}

}  // namespace

void add_status_command(CLI::App& app) {
    const auto options = std::make_shared<StatusOptions>();
    auto* command = app.add_subcommand("status", "Show whether a lake has a server, and how fresh its views are");
    command->add_option("LAKE", options->lake, "The lake's folder or s3:// URL")->required();
    command->add_option("--format", options->format, "How to print the views; json is one object a line")
        ->type_name("")
        ->check(CLI::IsMember(format_names()))
        ->capture_default_str();
    command->callback([options] { print_status(*options); });
}

}  // namespace upwell::cli
