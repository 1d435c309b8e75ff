// The clauses of a materialized view in all four dialects, which are spellings of one model. docs/dialects.md lists
// them.
#pragma once

#include "refresh/refresher.hpp"
#include "sql/statement.hpp"

namespace upwell {

// What some clauses say. That which they leave out is unset.
struct ViewClauses {
    TableClauses table;
    std::optional<Policy> policy;
    std::optional<Schedule> schedule;
    std::optional<std::string> vcluster;
    std::optional<bool> allows_rewrite;
    std::optional<Build> build;
    // Of refresh_job_settings.
    std::vector<std::pair<std::string, std::string>> switches;

    void apply_to(ViewOptions& options) const;
};

// Reads one clause, if one is next.
bool read_view_clause(Statement& statement, ViewClauses& clauses);
// Reads `(key = value, ...)`.
void read_view_properties(Statement& statement, ViewClauses& clauses);
// In lower case.
std::string read_vcluster_name(TokenCursor& cursor);

// As CREATE takes them, each after a line break. What is the default is left out.
std::string options_sql(const ViewOptions& options);

}  // namespace upwell
