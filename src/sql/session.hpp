// The engine's front door, for the shell, Python and servers.
#pragma once

#include <duckdb/main/connection.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/host.hpp"
#include "sql/rights.hpp"

namespace upwell {

// Values by parameter name; positional ones are named "1", "2" and so on.
using Parameters = duckdb::case_insensitive_map_t<duckdb::Value>;

// The statements of a script, in order, without their semicolons. Empty ones are left out.
std::vector<std::string> split_statements(const std::string& script);

// Whether the text ends in a semicolon that is outside any quote or comment.
bool ends_statement(const std::string& text);

// What a statement would give, and take.
struct Description {
    // Both are empty unless it gives rows. A type is UNKNOWN if it depends on a parameter's value.
    duckdb::vector<std::string> names;
    duckdb::vector<duckdb::LogicalType> types;
    // Those that follow from the statement.
    duckdb::case_insensitive_map_t<duckdb::LogicalType> parameters;
};

class SharedLake;

// One user's connection to a lake. One thread at a time may use it, but any may call cancel() and progress().
class Session {
public:
    // Creates the lake if it is absent.
    explicit Session(const std::string& lake, const Host& host = {});
    // For any role but the owner, the lake is confined.
    Session(std::shared_ptr<SharedLake> lake, Role role);
    ~Session();

    // Runs one statement, whose writes are durable on return. An error is thrown (see message_of) and leaves the lake
    // as it was. The result's `properties.return_type` tells rows from a count of changed rows and from nothing.
    duckdb::unique_ptr<duckdb::MaterializedQueryResult> execute(const std::string& statement,
                                                                const Parameters& parameters = {});

    // Changes nothing. Of our own statements that write, only REFRESH is known to give rows.
    Description describe(const std::string& statement);

    // Makes the running statement, if any, throw an interrupt error soon.
    void cancel();
    // Of the running statement, from 0 to 1, if known.
    std::optional<double> progress() const;

    // For client properties and for temporary views over a client's own data. Valid until the next statement.
    duckdb::Connection& connection();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace upwell
