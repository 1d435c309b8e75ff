#pragma once

#include "sql/statement.hpp"
#include "table/clauses.hpp"
#include "table/history.hpp"
#include "table/pending_commit.hpp"
#include "table/rows_edit.hpp"

namespace upwell {

// A new definition for a table that keeps its rows. Each step refuses what the table could not have.
class Redefinition {
public:
    Redefinition(Statement& statement, const CatalogObject& object);

    TableDefinition& definition() { return definition_; }
    Column& column(const std::string& name) { return definition_.schema[position_of(name)]; }

    // The SQL is as in CREATE TABLE. The rows that are there get its default.
    void add_column(const std::string& sql, const TableClauses& clauses, IfExists if_exists);
    void drop_column(const std::string& name);
    void rename_column(const std::string& name, const std::string& new_name);
    void set_default(const std::string& name, const std::string& sql);
    void forbid_nulls(const std::string& name);
    void allow_nulls(const std::string& name);

    void commit(Operation operation);

private:
    duckdb::idx_t position_of(const std::string& name) const;
    void require_free(const std::string& name) const;
    // Of the column's type, and NULL if it has none.
    duckdb::unique_ptr<duckdb::Expression> bind_default(const Column& column);
    void refill(RowsEdit& rows);

    duckdb::ClientContext& context_;
    std::string name_;
    TablePtr table_;
    HeldSnapshot base_;
    TableDefinition definition_;
    // For each added column.
    std::vector<duckdb::unique_ptr<duckdb::Expression>> defaults_;
    bool must_refill_ = false;
};

}  // namespace upwell
