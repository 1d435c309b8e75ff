// The statements that are ours, or that we prepare for DuckDB.
#include "sql/alter_statements.hpp"
#include "sql/show_statements.hpp"
#include "sql/statement.hpp"
#include "sql/table_statements.hpp"
#include "sql/upkeep_statements.hpp"
#include "sql/view_statements.hpp"

namespace upwell {
namespace {

struct Handler {
    std::string_view first_words;
    Result (*run)(Statement&);
};

// The first that matches runs.
constexpr auto kHandlers = std::to_array<Handler>({
    {"CREATE TABLE", create_table},
    {"CREATE OR REPLACE TABLE", create_table},
    {"CREATE EXTERNAL TABLE", create_external_table},
    {"CREATE OR REPLACE EXTERNAL TABLE", create_external_table},
    {"CREATE MATERIALIZED VIEW", create_view},
    {"CREATE OR REPLACE MATERIALIZED VIEW", create_view},
    {"REFRESH", refresh_view},
    {"CHECK", check_view},
    {"EXPLAIN CREATE MATERIALIZED VIEW", explain_create_view},
    {"EXPLAIN CREATE OR REPLACE MATERIALIZED VIEW", explain_create_view},
    {"EXPLAIN REFRESH", explain_refresh},
    {"EXPLAIN ANALYZE REFRESH", explain_refresh},
    {"INSERT INTO", insert},
    {"INSERT OVERWRITE", insert},
    {"COPY", copy},
    {"DROP TABLE", drop_relation},
    {"DROP VIEW", drop_relation},
    {"DROP MATERIALIZED VIEW", drop_relation},
    {"DESCRIBE DETAIL", describe_detail},
    {"DESC DETAIL", describe_detail},
    {"ALTER TABLE", alter_relation},
    {"ALTER VIEW", alter_relation},
    {"ALTER MATERIALIZED VIEW", alter_relation},
    {"COMMENT ON TABLE", comment_on},
    {"COMMENT ON VIEW", comment_on},
    {"COMMENT ON MATERIALIZED VIEW", comment_on},
    {"COMMENT ON COLUMN", comment_on},
    {"SHOW CREATE", show_create},
    {"SHOW TBLPROPERTIES", show_properties},
    {"SHOW PARTITIONS", show_partitions},
    {"SHOW TABLES DROPPED", show_dropped},
    {"RESTORE", restore_table},
    {"UNDROP", undrop},
    {"OPTIMIZE", optimize_table},
    {"VACUUM", vacuum_tables},
    {"ANALYZE", refuse_analyze},
});

}  // namespace

Result run_statement(Statement& statement) {
    for (const auto& handler : kHandlers) {
        if (statement.cursor.peek(handler.first_words)) return handler.run(statement);
    }
    return run_with_duckdb(statement, statement.cursor.statement());
}

}  // namespace upwell
