// MaxCompute's settings: SET odps.name = value, and get_setting('odps.name'). They are DuckDB's variables.
#pragma once

#include "refresh/definition.hpp"
#include "sql/statement.hpp"

namespace upwell {

// Reads `SET odps.name = value` up to a semicolon or the end. The name is in lower case.
std::pair<std::string, std::string> read_switch(TokenCursor& cursor);
// Gives a view what such a switch means.
void apply_switch(QuerySettings& settings, const std::string& name, const std::string& value);

Result set_switch(Statement& statement);
Result switch_rewrite(Statement& statement);

// The session's variables as get_setting() gives them, in SQL.
std::map<std::string, std::string> settings_of(duckdb::ClientContext& context);

// While one lives, get_setting() notes the names that it is asked for, and none is missing.
class SettingReads {
public:
    explicit SettingReads(duckdb::ClientContext& context);
    ~SettingReads();
    SettingReads(const SettingReads&) = delete;
    SettingReads& operator=(const SettingReads&) = delete;

    std::set<std::string> names() const;

private:
    duckdb::ClientContext& context_;
};

void register_get_setting(duckdb::DatabaseInstance& database);

}  // namespace upwell
