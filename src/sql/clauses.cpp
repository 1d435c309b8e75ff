#include "sql/clauses.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/dialect.hpp"
#include "table/properties.hpp"

namespace upwell {

ObjectKind read_kind(TokenCursor& cursor) {
    if (cursor.accept("TABLE")) return ObjectKind::Table;
    if (cursor.accept("VIEW")) return ObjectKind::View;
    if (!cursor.accept("MATERIALIZED VIEW") && !cursor.accept("DYNAMIC TABLE") && !cursor.accept("STREAMING TABLE"))
        cursor.fail_expecting("TABLE, VIEW, MATERIALIZED VIEW, DYNAMIC TABLE or STREAMING TABLE");
    return ObjectKind::MaterializedView;
}

void check_kind(const CatalogObject& object, ObjectKind kind) {
    if (object.kind == kind || (kind == ObjectKind::Table && object.is_stored())) return;
    fail(duckdb::ExceptionType::CATALOG, "{} is a {}, not a {}", object.name.text(), kind_name(object.kind),
         kind_name(kind));
}

std::optional<std::string> read_table_clause(TokenCursor& cursor, TableClauses& clauses) {
    std::string declared;
    if (cursor.accept("TBLPROPERTIES")) {
        cursor.list([&] {
            const auto key = cursor.setting();
            cursor.expect("=");
            clauses.properties.emplace_back(key, cursor.setting());
        });
    } else if (cursor.accept("LIFECYCLE")) {
        clauses.properties.emplace_back(kLifecycleProperty, std::to_string(cursor.integer()));
    } else if (cursor.accept("COMMENT")) {
        clauses.comment = cursor.next_is(TokenKind::QuotedName) ? cursor.setting() : cursor.string();
    } else if (cursor.accept("CLUSTER BY")) {
        clauses.cluster_by = cursor.accept("NONE") ? std::vector<std::string>() : cursor.names();
    } else if (cursor.accept("PARTITIONED BY")) {
        cursor.list([&] {
            const auto& name = clauses.partition_by.emplace_back(cursor.name());
            if (cursor.peek(",") || cursor.peek(")")) return;
            if (cursor.peek("(")) cursor.fail_expecting("the name of a column, and no expression");
            declared += fmt::format(", {} {}", quote_name(name), cursor.until("COMMENT", "a type"));
            if (cursor.accept("COMMENT")) clauses.column_comments[name] = cursor.string();
        });
    } else {
        return std::nullopt;
    }
    return declared;
}

std::string read_column(TokenCursor& cursor, TableClauses& clauses) {
    const size_t first = cursor.offset();
    const auto name = cursor.next_is(TokenKind::String) ? cursor.string() : cursor.name();
    std::vector<std::pair<size_t, size_t>> comments;
    while (!cursor.at_end() && !cursor.peek(",") && !cursor.peek(")")) {
        const size_t start = cursor.offset();
        if (cursor.next_is(TokenKind::String, 1) && cursor.accept("COMMENT")) {
            clauses.column_comments[name] = cursor.string();
            comments.emplace_back(start - first, cursor.offset() - first);
        } else {
            cursor.skip();
        }
    }
    auto text = cursor.statement().substr(first, cursor.offset() - first);
    for (const auto& [start, end] : comments) replace_in_place(text, start, end, "");
    return text;
}

std::string PartitionClause::condition(const Schema& schema) const {
    std::string sql = "true";
    for (const auto& [column, value] : values) {
        const auto name = quote_name(schema[column].name);
        sql += value.IsNull() ? fmt::format(" AND {} IS NULL", name)
                              : fmt::format(" AND {} = CAST({} AS {})", name, quote_value(value.ToString()),
                                            value.type().ToString());
    }
    return sql;
}

PartitionClause read_partition(Statement& statement, const CatalogObject& object, const TableDefinition& table,
                               GivenValues values) {
    auto& cursor = statement.cursor;
    PartitionClause clause;
    std::set<duckdb::idx_t> named;
    cursor.list([&] {
        const size_t offset = cursor.offset();
        const auto name = cursor.name();
        const auto column = find_column(table.schema, name);
        if (!column || std::ranges::count(table.partition_columns, *column) == 0) {
            cursor.fail_at(offset, duckdb::ExceptionType::BINDER,
                           fmt::format("{} is not partitioned by {}", object.name.text(), quote_name(name)));
        }
        if (!named.insert(*column).second)
            cursor.fail_at(offset, duckdb::ExceptionType::BINDER, quote_name(name) + " is named twice");
        if (values == GivenValues::Optional && !cursor.peek("=")) return;
        cursor.expect("=");
        clause.values[*column] = evaluate(statement, fmt::format("CAST({} AS {})", cursor.until(",", "a value"),
                                                                 table.schema[*column].type.ToString()));
    });
    return clause;
}

}  // namespace upwell
