#include "sql/show_statements.hpp"

#include <fmt/ranges.h>

#include <duckdb/common/value_operations/value_operations.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "refresh/definition.hpp"
#include "sql/clauses.hpp"
#include "sql/lake/entries.hpp"
#include "sql/view_clauses.hpp"
#include "table/delta/header.hpp"
#include "table/history.hpp"
#include "table/last_changes.hpp"
#include "table/partitions.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

std::pair<CatalogObjectPtr, SnapshotPtr> read_table(Statement& statement) {
    const auto name = statement.cursor.qualified_name();
    statement.cursor.expect_end();
    auto object = stored_relation(statement, name);
    return {object, statement.engine.catalog().timeline(*object)->latest()};
}

// Another engine may keep its credentials among a table's options.
std::map<std::string, std::string> shown_properties(const CatalogObject& object, const TableDefinition& table) {
    auto properties = table.properties;
    for (auto& [key, value] : properties) {
        for (const auto* word :
             {"secret", "password", "token", "credential", "access.key", "access-key", "accesskey"}) {
            if (object.external && duckdb::StringUtil::Lower(key).find(word) != std::string::npos) value = "(hidden)";
        }
    }
    return properties;
}

std::string comment_clause(const std::string& comment) {
    return comment.empty() ? "" : " COMMENT " + quote_value(comment);
}

std::string table_clauses(const TableDefinition& table) {
    std::string sql;
    const auto list = [&](const char* words, const Positions& columns) {
        if (!columns.empty()) sql += fmt::format("\n{} ({})", words, quote_names(names_at(table.schema, columns)));
    };
    if (!table.comment.empty()) sql += "\n" + comment_clause(table.comment).substr(1);
    list("PARTITIONED BY", table.partition_columns);
    if (!table.properties.contains(kZOrderProperty)) list("CLUSTER BY", table.cluster_columns);
    auto properties = table.properties;
    if (const auto days = properties.extract(kLifecycleProperty)) sql += "\nLIFECYCLE " + days.mapped();
    std::vector<std::string> pairs;
    for (const auto& [key, value] : properties) pairs.push_back(quote_value(key) + " = " + quote_value(value));
    return pairs.empty() ? sql : fmt::format("{}\nTBLPROPERTIES (\n    {}\n)", sql, fmt::join(pairs, ",\n    "));
}

std::string key_clause(const TableDefinition& table) {
    return fmt::format("PRIMARY KEY ({})", quote_names(names_at(table.schema, table.primary_key)));
}

std::string table_sql(const ObjectName& name, const TableDefinition& table) {
    std::vector<std::string> lines;
    for (const auto& column : table.schema) {
        lines.push_back(fmt::format(
            "{} {}{}{}{}", quote_name(column.name), column.type.ToString(), column.nullable ? "" : " NOT NULL",
            column.default_sql.empty() ? "" : " DEFAULT (" + column.default_sql + ")", comment_clause(column.comment)));
    }
    if (!table.primary_key.empty()) lines.push_back(key_clause(table));
    return fmt::format("CREATE TABLE {} (\n    {}\n){}", name.text(), fmt::join(lines, ",\n    "),
                       table_clauses(table));
}

std::string external_table_sql(const ObjectName& name, const ExternalSource& source) {
    std::vector<std::string> pairs;
    for (const auto& [key, value] : source.options) pairs.push_back(quote_value(key) + " = " + quote_value(value));
    return fmt::format("CREATE EXTERNAL TABLE {} USING {} LOCATION {}{}", name.text(),
                       duckdb::StringUtil::Upper(source.format), quote_value(source.location),
                       pairs.empty() ? "" : fmt::format(" OPTIONS ({})", fmt::join(pairs, ", ")));
}

std::string materialized_view_sql(const CatalogObject& object, const Snapshot& snapshot) {
    const auto& name = object.name;
    const auto& table = snapshot.definition();
    const auto view = definition_of(snapshot, name);
    std::vector<std::string> columns;
    bool lists_columns = view.renamed_columns > 0;
    for (const auto& column : table.schema) {
        columns.push_back(quote_name(column.name) + comment_clause(column.comment));
        lists_columns |= !column.comment.empty();
    }
    return fmt::format(
        "CREATE {} {}{}{}{}{}{}\nAS {}", duckdb::StringUtil::Upper(std::string(object.kind_text())), name.text(),
        lists_columns ? fmt::format(" ({})", fmt::join(columns, ", ")) : "",
        table.primary_key.empty() ? "" : "\n" + key_clause(table), table_clauses(table), options_sql(object.options),
        object.options.is_streaming ? "" : fmt::format("\nREFRESH POLICY {}", policy_name(view.policy)), view.query);
}

}  // namespace

Result describe_detail(Statement& statement) {
    auto& cursor = statement.cursor;
    if (!cursor.accept("DESCRIBE DETAIL")) cursor.expect("DESC DETAIL");
    // Then `detail` is the name of a table or a schema.
    if (cursor.at_end() || cursor.peek(".")) return run_with_duckdb(statement, cursor.statement());
    const auto [object, snapshot] = read_table(statement);
    const auto& table = snapshot->definition();
    const auto* delta = dynamic_cast<const delta::Header*>(snapshot->header.get());
    const auto commit = statement.engine.catalog().timeline(*object)->describe(snapshot->version);
    return record_result(
        statement,
        {
            {"format", object->external ? object->external->format : "delta"},
            {"id", delta != nullptr ? delta->metadata.id : snapshot->header->folder->table_id},
            {"name", object->name.schema + "." + object->name.name},
            {"kind", std::string(object->kind_text())},
            {"description", text_or_null(table.comment)},
            {"location", snapshot->header->folder->location},
            {"createdAt",
             delta != nullptr ? timestamp_value(delta->metadata.created_ms) : Value(LogicalType::TIMESTAMP_TZ)},
            {"lastModified", commit ? timestamp_value(commit->time_ms) : Value(LogicalType::TIMESTAMP_TZ)},
            {"version", Value::BIGINT(snapshot->version)},
            {"primaryKey", list_value(names_at(table.schema, table.primary_key))},
            {"partitionColumns", list_value(names_at(table.schema, table.partition_columns))},
            {"clusteringColumns", list_value(names_at(table.schema, table.cluster_columns))},
            {"numRows", count_value(snapshot->rows->live_rows())},
            {"numFiles", count_value(snapshot->rows->files.size())},
            {"sizeInBytes", count_value(stored_bytes(snapshot->rows->files))},
            {"properties", map_value(shown_properties(*object, table), LogicalType::VARCHAR)},
            {"minReaderVersion",
             delta != nullptr ? Value(delta->protocol.reader_version) : Value(LogicalType::INTEGER)},
            {"minWriterVersion",
             delta != nullptr ? Value(delta->protocol.writer_version) : Value(LogicalType::INTEGER)},
            {"tableFeatures", list_value(delta != nullptr ? delta->protocol.writer_features : std::set<std::string>())},
        });
}

Result show_create(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("SHOW CREATE");
    // As elsewhere, SHOW CREATE TABLE shows a view too.
    const auto kind = read_kind(cursor);
    const auto object = existing_relation(statement, cursor.qualified_name());
    cursor.expect_end();
    if (kind != ObjectKind::Table) check_kind(*object, kind);
    std::string sql;
    if (object->external) {
        sql = external_table_sql(object->name, *object->external);
    } else if (object->is_stored()) {
        const auto snapshot = statement.engine.catalog().table(*object)->latest();
        sql = object->kind == ObjectKind::Table ? table_sql(object->name, snapshot->definition())
                                                : materialized_view_sql(*object, *snapshot);
    } else {
        sql = view_info(*object)->ToString();
    }
    return record_result(statement, {{"statement", sql}});
}

Result show_properties(Statement& statement) {
    statement.cursor.expect("SHOW TBLPROPERTIES");
    const auto [object, snapshot] = read_table(statement);
    std::vector<ValueRow> rows;
    for (const auto& [key, value] : shown_properties(*object, snapshot->definition())) rows.push_back({key, value});
    return rows_result(statement, {{"key", LogicalType::VARCHAR}, {"value", LogicalType::VARCHAR}}, rows);
}

Result show_partitions(Statement& statement) {
    statement.cursor.expect("SHOW PARTITIONS");
    const auto [object, snapshot] = read_table(statement);
    const auto& table = snapshot->definition();
    if (table.partition_columns.empty())
        fail(duckdb::ExceptionType::BINDER, "{} is not partitioned", object->name.text());
    Schema columns;
    for (const auto column : table.partition_columns) columns.push_back(table.schema[column]);
    columns.insert(columns.end(), {{"numRows", LogicalType::BIGINT},
                                   {"numFiles", LogicalType::BIGINT},
                                   {"sizeInBytes", LogicalType::BIGINT},
                                   {"lastChanged", LogicalType::TIMESTAMP_TZ}});
    std::optional<LastChanges> changes;
    if (object->is_managed()) changes.emplace(*statement.engine.catalog().table(*object), *snapshot);
    std::vector<ValueRow> rows;
    for (const auto& [key, files] : files_by_partition(snapshot->rows->files, table.schema, table.partition_columns)) {
        auto& row = rows.emplace_back(partition_of(*files[0], table.schema, table.partition_columns).values);
        row.insert(row.end(),
                   {count_value(live_rows(files)), count_value(files.size()), count_value(stored_bytes(files)),
                    changes ? timestamp_value(changes->time_ms(files)) : Value()});
    }
    std::ranges::sort(rows, [](const ValueRow& a, const ValueRow& b) {
        return std::ranges::lexicographical_compare(a, b, duckdb::ValueOperations::DistinctLessThan);
    });
    return rows_result(statement, columns, rows);
}

Result show_dropped(Statement& statement) {
    statement.cursor.expect("SHOW TABLES DROPPED");
    statement.cursor.expect_end();
    std::vector<ValueRow> rows;
    const auto state = statement.engine.catalog().latest();
    for (const auto& dropped : state->discarded | std::views::reverse) {
        if (dropped.is_purged) continue;
        Value until;
        attempt([&] { until = timestamp_value(statement.engine.janitor().kept_until_ms(dropped)); });
        rows.push_back({dropped.object.name.text(), std::string(dropped.object.kind_text()),
                        timestamp_value(dropped.dropped_ms), until});
    }
    return rows_result(statement,
                       {{"name", LogicalType::VARCHAR},
                        {"kind", LogicalType::VARCHAR},
                        {"dropped_at", LogicalType::TIMESTAMP_TZ},
                        {"kept_until", LogicalType::TIMESTAMP_TZ}},
                       rows);
}

}  // namespace upwell
