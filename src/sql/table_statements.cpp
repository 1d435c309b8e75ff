#include "sql/table_statements.hpp"

#include <fmt/format.h>

#include <duckdb/main/settings.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/clauses.hpp"
#include "sql/dialect.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

// DuckDB also takes a name in single quotes, and reports one that is wrong.
void skip_name(TokenCursor& cursor) {
    do {
        cursor.skip();
    } while (cursor.accept("."));
}

// Reads up to the table's name, and returns whether the statement overwrites.
bool read_insert_words(TokenCursor& cursor) {
    cursor.expect("INSERT");
    const bool overwrites = cursor.accept("OVERWRITE");
    cursor.accept("INTO");
    cursor.accept("TABLE");
    return overwrites;
}

Result insert_into_partition(Statement& written) {
    const auto text = number_parameters(written.cursor.statement());
    auto statement = written.with_text(text);
    auto& cursor = statement.cursor;
    read_insert_words(cursor);
    const auto object = existing_table(statement, cursor.qualified_name(), "change the rows of");
    const auto snapshot = statement.engine.catalog().table(*object)->latest();
    const auto& schema = snapshot->rows->schema;
    cursor.expect("PARTITION");
    const auto partition = read_partition(statement, *object, snapshot->definition(), GivenValues::Optional);

    auto& notes = StatementNotes::of(statement.context());
    notes.partition.emplace();
    auto others = every_position(schema.size());
    for (const auto& [column, value] : partition.values) {
        notes.partition->emplace(schema[column].name, value);
        std::erase(others, column);
    }
    auto ahead = cursor;
    const bool lists_columns = ahead.accept("BY NAME") || (ahead.accept("(") && !ahead.peek("(") &&
                                                           (ahead.skip(), ahead.peek(",") || ahead.peek(")")));
    const auto columns = lists_columns ? "" : fmt::format("({})", quote_names(names_at(schema, others)));
    return run_part(statement,
                    fmt::format("INSERT INTO {} {} {}", object->name.sql(), columns, cursor.rest("VALUES or a query")));
}

}  // namespace

Result create_table(Statement& statement) {
    auto& cursor = statement.cursor;
    auto& clauses = StatementNotes::of(statement.context()).clauses;
    auto sql = cursor.statement();
    if (!cursor.accept("CREATE TABLE")) cursor.expect("CREATE OR REPLACE TABLE");
    cursor.accept("IF NOT EXISTS");
    skip_name(cursor);
    std::optional<size_t> end_of_columns;
    if (cursor.accept("(")) {
        // DuckDB reports what is wrong with the rest.
        while (cursor.next_is(TokenKind::Word) || cursor.next_is(TokenKind::QuotedName)) {
            const size_t start = cursor.offset();
            const auto column = read_column(cursor, clauses);
            sql.replace(start, column.size(), column);
            end_of_columns = cursor.offset();
            cursor.accept(",");
        }
    }
    std::string partition_columns;
    while (!cursor.at_end() && !cursor.peek("AS")) {
        const size_t start = cursor.offset();
        const auto declared = cursor.accept("USING DELTA") ? "" : read_table_clause(cursor, clauses);
        if (!declared) {
            cursor.skip();
            continue;
        }
        if (!declared->empty() && !end_of_columns) {
            cursor.fail_at(start, duckdb::ExceptionType::PARSER,
                           "the query gives the columns their types, so PARTITIONED BY takes only names");
        }
        partition_columns += *declared;
        replace_in_place(sql, start, cursor.offset(), "");
    }
    if (end_of_columns) sql.insert(*end_of_columns, partition_columns);
    return run_with_duckdb(statement, sql);
}

Result create_external_table(Statement& statement) {
    auto& cursor = statement.cursor;
    auto if_exists = cursor.accept("CREATE OR REPLACE") ? IfExists::Replace : IfExists::Fail;
    cursor.accept("CREATE");
    cursor.expect("EXTERNAL TABLE");
    if (if_exists == IfExists::Fail && cursor.accept("IF NOT EXISTS")) if_exists = IfExists::Keep;
    const auto name = new_name(statement, cursor.qualified_name());
    if (cursor.peek("(")) cursor.fail_expecting("USING, since an external table brings its own columns");
    cursor.expect("USING");
    ExternalSource source{cursor.name()};
    const auto read_options = [&] {
        if (!cursor.accept("OPTIONS")) return;
        cursor.list([&] {
            const auto key = duckdb::StringUtil::Lower(cursor.setting());
            cursor.accept("=");
            source.options[key] = cursor.string();
        });
    };
    read_options();
    cursor.expect("LOCATION");
    source.location = cursor.string();
    read_options();
    cursor.expect_end();
    require_no_transaction(statement.context(), "CREATE EXTERNAL TABLE");
    if (const auto& confinement = statement.engine.confinement()) {
        confinement->require(source.location);
    } else if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(statement.context())) {
        fail(duckdb::ExceptionType::PERMISSION, "CREATE EXTERNAL TABLE is off, as enable_external_access is false");
    }
    statement.engine.catalog().create_external(name, source, if_exists);
    return no_result(statement);
}

Result insert(Statement& statement) {
    auto& cursor = statement.cursor;
    const bool overwrites = StatementNotes::of(statement.context()).overwrites = read_insert_words(cursor);
    const size_t name_offset = cursor.offset();
    if (overwrites) {
        // DuckDB would append to a table of its own.
        existing_relation(statement, cursor.qualified_name());
    } else {
        skip_name(cursor);
    }
    if (cursor.peek("PARTITION (")) return insert_into_partition(statement);
    auto sql = cursor.statement();
    replace_in_place(sql, 0, name_offset, "INSERT INTO");
    return run_with_duckdb(statement, sql);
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

Result refuse_analyze(Statement& /*statement*/) { refuse_unsupported("ANALYZE", "every file has statistics already"); }

}  // namespace upwell
