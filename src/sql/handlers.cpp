// The statements that are ours, or that we prepare for DuckDB.
#include "sql/statement.hpp"
#include "sql/table_statements.hpp"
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
    {"CREATE MATERIALIZED VIEW", create_view},
    {"CREATE OR REPLACE MATERIALIZED VIEW", create_view},
    {"REFRESH", refresh_view},
    {"CHECK", check_view},
    {"EXPLAIN CREATE MATERIALIZED VIEW", explain_create_view},
    {"EXPLAIN CREATE OR REPLACE MATERIALIZED VIEW", explain_create_view},
    {"EXPLAIN REFRESH", explain_refresh},
    {"EXPLAIN ANALYZE REFRESH", explain_refresh},
    {"INSERT OVERWRITE", insert_overwrite},
    {"COPY", copy},
    {"DROP TABLE", drop_relation},
    {"DROP VIEW", drop_relation},
    {"DROP MATERIALIZED VIEW", drop_relation},
    {"DESCRIBE DETAIL", describe_detail},
    {"DESC DETAIL", describe_detail},
    {"VACUUM", refuse_maintenance},
    {"ANALYZE", refuse_maintenance},
});

}  // namespace

Result run_statement(Statement& statement) {
    for (const auto& handler : kHandlers) {
        if (statement.cursor.peek(handler.first_words)) return handler.run(statement);
    }
    return run_with_duckdb(statement, statement.cursor.statement());
}

}  // namespace upwell
