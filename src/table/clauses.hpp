// What a statement says about a table or a materialized view, apart from its columns' types and its key.
#pragma once

#include "table/schema.hpp"

namespace upwell {

struct TableClauses {
    std::vector<std::pair<std::string, std::string>> properties;
    std::vector<std::string> partition_by;
    // Empty for CLUSTER BY NONE.
    std::optional<std::vector<std::string>> cluster_by;
    std::optional<std::string> comment;
    // By column.
    std::map<std::string, std::string> column_comments;

    void apply_to(TableDefinition& definition) const;
};

// Refuses a definition that a table could not have.
void check_definition(const TableDefinition& definition);

}  // namespace upwell
