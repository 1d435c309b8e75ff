// The clauses that several statements share.
#pragma once

#include "sql/statement.hpp"
#include "table/clauses.hpp"

namespace upwell {

// TABLE, VIEW, or MATERIALIZED VIEW, which is also called DYNAMIC TABLE.
ObjectKind read_kind(TokenCursor& cursor);
// Refuses an object that is not of the kind that the statement says. TABLE also means a materialized view.
void check_kind(const CatalogObject& object, ObjectKind kind);

// Reads one of TBLPROPERTIES, LIFECYCLE, COMMENT, CLUSTER BY and PARTITIONED BY, if it is next. Returns the SQL of
// the columns that PARTITIONED BY declares with types, each after a comma.
std::optional<std::string> read_table_clause(TokenCursor& cursor, TableClauses& clauses);

// Reads `name type ... [COMMENT 'text'] ...`, or a constraint, and returns it with spaces for the comment.
std::string read_column(TokenCursor& cursor, TableClauses& clauses);

struct PartitionClause {
    // By column, and of its type. A column that is named without a value is not here.
    std::map<duckdb::idx_t, duckdb::Value> values;

    // As a condition in SQL.
    std::string condition(const Schema& schema) const;
};

enum class GivenValues : uint8_t { Optional, Required };

// Reads `(column [= value], ...)`, which follows PARTITION.
PartitionClause read_partition(Statement& statement, const CatalogObject& object, const TableDefinition& table,
                               GivenValues values);

}  // namespace upwell
