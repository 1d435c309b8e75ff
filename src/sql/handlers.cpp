// The statements that are ours, or that we prepare for DuckDB.
#include "base/tasks.hpp"
#include "sql/alter_statements.hpp"
#include "sql/copy_statement.hpp"
#include "sql/settings.hpp"
#include "sql/show_statements.hpp"
#include "sql/statement.hpp"
#include "sql/table_statements.hpp"
#include "sql/upkeep_statements.hpp"
#include "sql/vcluster_statements.hpp"
#include "sql/view_history.hpp"
#include "sql/view_listings.hpp"
#include "sql/view_statements.hpp"

namespace upwell {
namespace {

enum class Effect : uint8_t { Writes, Reads, SetsSession };

struct Handler {
    std::string_view first_words;
    Result (*run)(Statement&);
    Effect effect = Effect::Writes;
};

// The first that matches runs.
constexpr auto kHandlers = std::to_array<Handler>({
    {"CREATE TABLE", create_table},
    {"CREATE OR REPLACE TABLE", create_table},
    {"CREATE EXTERNAL TABLE", create_external_table},
    {"CREATE OR REPLACE EXTERNAL TABLE", create_external_table},
    {"CREATE MATERIALIZED VIEW", create_view},
    {"CREATE OR REPLACE MATERIALIZED VIEW", create_view},
    {"CREATE OR REFRESH MATERIALIZED VIEW", create_view},
    {"CREATE DYNAMIC TABLE", create_view},
    {"CREATE STREAMING TABLE", create_view},
    {"CREATE OR REPLACE DYNAMIC TABLE", create_view},
    {"CREATE OR REPLACE STREAMING TABLE", create_view},
    {"CREATE OR REFRESH STREAMING TABLE", create_view},
    {"REFRESH", refresh_view},
    {"CHECK", check_view, Effect::Reads},
    {"EXPLAIN CREATE MATERIALIZED VIEW", explain_create_view, Effect::Reads},
    {"EXPLAIN CREATE OR REPLACE MATERIALIZED VIEW", explain_create_view, Effect::Reads},
    {"EXPLAIN CREATE DYNAMIC TABLE", explain_create_view, Effect::Reads},
    {"EXPLAIN CREATE STREAMING TABLE", explain_create_view, Effect::Reads},
    {"EXPLAIN CREATE OR REPLACE DYNAMIC TABLE", explain_create_view, Effect::Reads},
    {"EXPLAIN CREATE OR REPLACE STREAMING TABLE", explain_create_view, Effect::Reads},
    {"EXPLAIN CREATE OR REFRESH", explain_create_view, Effect::Reads},
    {"EXPLAIN REFRESH", explain_refresh, Effect::Reads},
    {"EXPLAIN ANALYZE REFRESH", explain_refresh},
    {"INSERT INTO", insert},
    {"INSERT OVERWRITE", insert},
    {"COPY", copy},
    {"DROP TABLE", drop_relation},
    {"DROP VIEW", drop_relation},
    {"DROP MATERIALIZED VIEW", drop_relation},
    {"DROP DYNAMIC TABLE", drop_relation},
    {"DROP STREAMING TABLE", drop_relation},
    {"DESCRIBE DETAIL", describe_detail, Effect::Reads},
    {"DESC DETAIL", describe_detail, Effect::Reads},
    {"DESCRIBE DYNAMIC TABLE", describe_view, Effect::Reads},
    {"DESCRIBE STREAMING TABLE", describe_view, Effect::Reads},
    {"DESC DYNAMIC TABLE", describe_view, Effect::Reads},
    {"DESC STREAMING TABLE", describe_view, Effect::Reads},
    {"DESCRIBE MATERIALIZED VIEW", describe_view, Effect::Reads},
    {"DESC MATERIALIZED VIEW", describe_view, Effect::Reads},
    {"ALTER TABLE", alter_relation},
    {"ALTER VIEW", alter_relation},
    {"ALTER MATERIALIZED VIEW", alter_relation},
    {"ALTER DYNAMIC TABLE", alter_relation},
    {"ALTER STREAMING TABLE", alter_relation},
    {"COMMENT ON TABLE", comment_on},
    {"COMMENT ON VIEW", comment_on},
    {"COMMENT ON MATERIALIZED VIEW", comment_on},
    {"COMMENT ON DYNAMIC TABLE", comment_on},
    {"COMMENT ON STREAMING TABLE", comment_on},
    {"COMMENT ON COLUMN", comment_on},
    {"SHOW CREATE", show_create, Effect::Reads},
    {"SHOW TBLPROPERTIES", show_properties, Effect::Reads},
    {"SHOW PARTITIONS", show_partitions, Effect::Reads},
    {"SHOW TABLES DROPPED", show_dropped, Effect::Reads},
    {"SHOW DYNAMIC TABLE REFRESH HISTORY", show_refresh_history, Effect::Reads},
    {"SHOW MATERIALIZED VIEW REFRESH HISTORY", show_refresh_history, Effect::Reads},
    {"SHOW DYNAMIC TABLES", show_views, Effect::Reads},
    {"SHOW MATERIALIZED VIEWS", show_views, Effect::Reads},
    {"SHOW VCLUSTERS", show_vclusters, Effect::Reads},
    {"CREATE VCLUSTER", create_vcluster},
    {"ALTER VCLUSTER", alter_vcluster},
    {"DROP VCLUSTER", drop_vcluster},
    {"USE VCLUSTER", use_vcluster, Effect::SetsSession},
    {"SET odps .", set_switch, Effect::SetsSession},
    {"DISABLE REWRITE", switch_rewrite, Effect::SetsSession},
    {"ENABLE REWRITE", switch_rewrite, Effect::SetsSession},
    {"RESTORE", restore_table},
    {"UNDROP", undrop},
    {"OPTIMIZE", optimize_table},
    {"VACUUM", vacuum_tables},
    {"ANALYZE", refuse_analyze},
});

// Null for a statement that is DuckDB's.
const Handler* handler_of(const Statement& statement) {
    for (const auto& handler : kHandlers) {
        if (!statement.cursor.peek(handler.first_words)) continue;
        if (handler.effect == Effect::Writes && statement.role == Role::Reader) refuse_reader();
        return &handler;
    }
    return nullptr;
}

}  // namespace

Result run_statement(Statement& statement) {
    const auto* handler = handler_of(statement);
    return handler != nullptr ? handler->run(statement) : run_with_duckdb(statement, statement.cursor.statement());
}

Description describe_statement(Statement& statement) {
    const auto* handler = handler_of(statement);
    if (handler == nullptr) return describe_with_duckdb(statement);
    Description description;
    if (handler->effect == Effect::Reads) {
        const auto result = handler->run(statement);
        description = {result->names, result->types};
    } else if (handler->run == insert) {
        // DuckDB cannot parse all of our forms.
        attempt([&] { description = describe_with_duckdb(statement); });
    } else if (is_refresh(statement.cursor)) {
        description = {column_names(outcome_columns()), column_types(outcome_columns())};
    }
    return description;
}

}  // namespace upwell
