#include "sql/lake/definitions.hpp"

#include <duckdb/parser/constraints/list.hpp>
#include <duckdb/parser/parser.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

Column to_column(const duckdb::ColumnDefinition& column) {
    if (column.Generated()) refuse_unsupported("the generated column " + quote_name(column.Name()));
    if (column.CompressionType() != duckdb::CompressionType::COMPRESSION_AUTO) refuse_unsupported("USING COMPRESSION");
    return {.name = column.Name(),
            .type = stored_type(column.Type(), column.Name()),
            .default_sql = column.HasDefaultValue() ? column.DefaultValue().ToString() : ""};
}

void add_constraint(const duckdb::CreateTableInfo& info, const duckdb::Constraint& constraint,
                    TableDefinition& definition) {
    if (constraint.type == duckdb::ConstraintType::NOT_NULL) {
        definition.schema.at(constraint.Cast<duckdb::NotNullConstraint>().index.index).nullable = false;
        return;
    }
    if (constraint.type == duckdb::ConstraintType::CHECK) refuse_unsupported("a CHECK constraint");
    if (constraint.type == duckdb::ConstraintType::FOREIGN_KEY) refuse_unsupported("a FOREIGN KEY");
    const auto& unique = constraint.Cast<duckdb::UniqueConstraint>();
    if (!unique.IsPrimaryKey()) refuse_unsupported("a UNIQUE constraint", "a table may have a PRIMARY KEY");
    for (const auto column : unique.GetLogicalIndexes(info.columns)) {
        definition.primary_key.push_back(column.index);
        definition.schema.at(column.index).nullable = false;
    }
}

}  // namespace

void refuse_unsupported(const std::string& what, const std::string& advice) {
    fail(duckdb::ExceptionType::NOT_IMPLEMENTED, "{} is not supported in a lake{}{}", what, advice.empty() ? "" : "; ",
         advice);
}

IfExists if_exists(const duckdb::CreateInfo& info) {
    if (info.on_conflict == duckdb::OnCreateConflict::IGNORE_ON_CONFLICT) return IfExists::Keep;
    return info.on_conflict == duckdb::OnCreateConflict::REPLACE_ON_CONFLICT ? IfExists::Replace : IfExists::Fail;
}

IfMissing if_missing(const duckdb::DropInfo& info) {
    return info.if_not_found == duckdb::OnEntryNotFound::RETURN_NULL ? IfMissing::Ignore : IfMissing::Fail;
}

Dependents dependents(const duckdb::DropInfo& info) {
    return info.cascade ? Dependents::Cascade : Dependents::Restrict;
}

TableDefinition to_definition(const duckdb::CreateTableInfo& info, const TableClauses& clauses) {
    if (!info.partition_keys.empty()) refuse_unsupported("PARTITIONED BY in this kind of statement");
    if (!info.sort_keys.empty()) refuse_unsupported("SORTED BY", "use CLUSTER BY");
    if (!info.options.empty()) refuse_unsupported("WITH", "use TBLPROPERTIES ('key' = 'value')");
    TableDefinition definition;
    for (const auto& column : info.columns.Logical()) definition.schema.push_back(to_column(column));
    for (const auto& constraint : info.constraints) add_constraint(info, *constraint, definition);
    clauses.apply_to(definition);
    check_definition(definition);
    return definition;
}

void describe_table(const TableDefinition& definition, duckdb::CreateTableInfo& info) {
    if (!definition.comment.empty()) info.comment = definition.comment;
    for (const auto& column : definition.schema) {
        const duckdb::LogicalIndex position(info.columns.LogicalColumnCount());
        if (!column.nullable) info.constraints.push_back(duckdb::make_uniq<duckdb::NotNullConstraint>(position));
        duckdb::ColumnDefinition described(column.name, column.type);
        if (!column.default_sql.empty()) {
            described.SetDefaultValue(std::move(duckdb::Parser::ParseExpressionList(column.default_sql).at(0)));
        }
        if (!column.comment.empty()) described.SetComment(column.comment);
        info.columns.AddColumn(std::move(described));
    }
    if (definition.primary_key.empty()) return;
    duckdb::vector<std::string> key;
    for (const auto column : definition.primary_key) key.push_back(definition.schema[column].name);
    info.constraints.push_back(duckdb::make_uniq<duckdb::UniqueConstraint>(std::move(key), /*is_primary_key=*/true));
}

}  // namespace upwell
