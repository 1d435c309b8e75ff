#include "sql/table_statements.hpp"

#include <ranges>

#include "sql/dialect.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

ObjectKind read_kind(TokenCursor& cursor) {
    if (cursor.accept("TABLE")) return ObjectKind::Table;
    if (cursor.accept("VIEW")) return ObjectKind::View;
    cursor.expect("MATERIALIZED VIEW");
    return ObjectKind::MaterializedView;
}

std::map<std::string, std::string> read_properties(TokenCursor& cursor) {
    std::map<std::string, std::string> properties;
    cursor.expect("(");
    do {
        const auto key = cursor.string();
        cursor.expect("=");
        properties[key] = cursor.string();
    } while (cursor.accept(","));
    cursor.expect(")");
    return properties;
}

template <class Texts>
duckdb::vector<Value> to_values(const Texts& texts) {
    return {texts.begin(), texts.end()};
}

Result details(Statement& statement, const CatalogObject& object, const Snapshot& snapshot) {
    const auto& header = *snapshot.header;
    const auto& properties = header.definition.properties;
    uint64_t bytes = 0;
    for (const auto& file : snapshot.rows->files) bytes += file->parquet()->facts().bytes;
    const auto count = [](uint64_t number) { return Value::BIGINT(static_cast<int64_t>(number)); };
    const std::vector<std::pair<std::string, Value>> facts{
        {"format", "delta"},
        {"id", header.metadata.id},
        {"name", object.name.schema + "." + object.name.name},
        {"kind", std::string(kind_name(object.kind))},
        {"location", header.folder->location},
        {"createdAt", Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(header.metadata.created_ms * 1000))},
        {"version", Value::BIGINT(snapshot.version)},
        {"numRows", count(snapshot.rows->live_rows())},
        {"numFiles", count(snapshot.rows->files.size())},
        {"sizeInBytes", count(bytes)},
        {"properties", Value::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, to_values(std::views::keys(properties)),
                                  to_values(std::views::values(properties)))},
        {"minReaderVersion", header.protocol.reader_version},
        {"minWriterVersion", header.protocol.writer_version},
        {"tableFeatures", Value::LIST(LogicalType::VARCHAR, to_values(header.protocol.writer_features))},
    };
    Schema columns;
    std::vector<Value> row;
    for (const auto& [name, value] : facts) {
        columns.push_back({name, value.type()});
        row.push_back(value);
    }
    return rows_result(statement, columns, {row});
}

}  // namespace

Result create_table(Statement& statement) {
    auto& cursor = statement.cursor;
    auto sql = cursor.statement();
    if (!cursor.accept("CREATE TABLE")) cursor.expect("CREATE OR REPLACE TABLE");
    cursor.accept("IF NOT EXISTS");
    // DuckDB reports what is wrong with the rest.
    for (cursor.skip(); !cursor.at_end() && !cursor.peek("AS"); cursor.skip()) {
        const size_t start = cursor.offset();
        if (!cursor.accept("TBLPROPERTIES")) continue;
        StatementNotes::of(statement.context()).properties = read_properties(cursor);
        replace_in_place(sql, start, cursor.offset(), "");
        break;
    }
    return run_with_duckdb(statement, sql);
}

Result insert_overwrite(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("INSERT");
    const size_t start = cursor.offset();
    cursor.expect("OVERWRITE");
    if (!cursor.accept("TABLE")) cursor.accept("INTO");
    const auto name = cursor.qualified_name();
    // DuckDB would append to a table of its own.
    existing_relation(statement, name);
    auto sql = cursor.statement();
    replace_in_place(sql, start, name.offset, "INTO");
    StatementNotes::of(statement.context()).overwrites = true;
    return run_with_duckdb(statement, sql);
}

Result copy(Statement& statement) {
    StatementNotes::of(statement.context()).copies = true;
    return run_with_duckdb(statement, statement.cursor.statement());
}

Result drop_relation(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("DROP");
    const auto kind = read_kind(cursor);
    const auto if_missing = cursor.accept("IF EXISTS") ? IfMissing::Ignore : IfMissing::Fail;
    const auto name = cursor.qualified_name();
    const auto dependents = cursor.accept("CASCADE") ? Dependents::Cascade : Dependents::Restrict;
    if (dependents == Dependents::Restrict) cursor.accept("RESTRICT");
    cursor.expect_end();
    if (!find_relation(statement, name)) {
        if (kind != ObjectKind::MaterializedView) return run_with_duckdb(statement, cursor.statement());
        if (if_missing == IfMissing::Ignore) return no_result(statement);
    }
    require_no_transaction(statement.context(), "DROP");
    statement.engine.catalog().drop(kind, existing_relation(statement, name)->name, if_missing, dependents);
    return no_result(statement);
}

Result describe_detail(Statement& statement) {
    auto& cursor = statement.cursor;
    if (!cursor.accept("DESCRIBE DETAIL")) cursor.expect("DESC DETAIL");
    // Then `detail` is the name of a table or a schema.
    if (cursor.at_end() || cursor.peek(".")) return run_with_duckdb(statement, cursor.statement());
    const auto name = cursor.qualified_name();
    cursor.expect_end();
    const auto object = existing_relation(statement, name);
    if (!object->is_stored()) {
        cursor.fail_at(name.offset, duckdb::ExceptionType::CATALOG,
                       object->name.text() + " is a plain view, which has no files to describe");
    }
    return details(statement, *object, *statement.engine.catalog().table(*object)->latest());
}

Result refuse_maintenance(Statement& statement) {
    refuse_unsupported(duckdb::StringUtil::Upper(statement.cursor.name()));
}

}  // namespace upwell
