#include "sql/alter_statements.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/clauses.hpp"
#include "sql/dialect.hpp"
#include "sql/lake/definitions.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/redefinition.hpp"
#include "sql/view_statements.hpp"

namespace upwell {
namespace {

// In parentheses or without.
void read_items(TokenCursor& cursor, const std::function<void()>& item) {
    if (cursor.peek("(")) return cursor.list(item);
    do {
        item();
    } while (cursor.accept(","));
}

void skip_column_word(TokenCursor& cursor) {
    if (!cursor.accept("COLUMN")) cursor.accept("COLUMNS");
}

const char* add_columns(TokenCursor& cursor, Redefinition& change) {
    skip_column_word(cursor);
    const auto if_exists = cursor.accept("IF NOT EXISTS") ? IfExists::Keep : IfExists::Fail;
    read_items(cursor, [&] {
        TableClauses clauses;
        const auto sql = read_column(cursor, clauses);
        change.add_column(sql, clauses, if_exists);
    });
    return "ADD COLUMNS";
}

const char* drop_columns(TokenCursor& cursor, Redefinition& change) {
    skip_column_word(cursor);
    const bool may_be_missing = cursor.accept("IF EXISTS");
    read_items(cursor, [&] {
        const auto name = cursor.name();
        if (!may_be_missing || find_column(change.definition().schema, name)) change.drop_column(name);
    });
    return "DROP COLUMNS";
}

const char* change_column(TokenCursor& cursor, Redefinition& change, ObjectKind kind) {
    cursor.accept("COLUMN");
    const auto name = cursor.name();
    if (cursor.accept("COMMENT")) {
        change.column(name).comment = cursor.string();
    } else if (kind != ObjectKind::Table) {
        cursor.fail_expecting("COMMENT, as the columns of a materialized view follow its query");
    } else if (cursor.accept("RENAME TO")) {
        change.rename_column(name, cursor.name());
    } else if (cursor.accept("SET NOT NULL")) {
        change.forbid_nulls(name);
    } else if (cursor.accept("DROP NOT NULL")) {
        change.allow_nulls(name);
    } else if (cursor.accept("SET DEFAULT")) {
        change.set_default(name, cursor.until(",", "an expression"));
    } else if (cursor.accept("DROP DEFAULT")) {
        change.column(name).default_sql.clear();
    } else if (cursor.peek("TYPE") || cursor.peek("SET DATA TYPE") || cursor.peek("SET TYPE")) {
        refuse_unsupported("changing the type of a column", "use CREATE OR REPLACE TABLE ... AS SELECT with a CAST");
    } else {
        cursor.fail_expecting("COMMENT, RENAME TO, or SET or DROP with NOT NULL or DEFAULT");
    }
    return "CHANGE COLUMN";
}

const char* unset_properties(TokenCursor& cursor, Redefinition& change) {
    const bool may_be_missing = cursor.accept("IF EXISTS");
    cursor.list([&] {
        const auto offset = cursor.offset();
        const auto key = cursor.setting();
        if (unset_property(change.definition(), key) || may_be_missing) return;
        cursor.fail_at(offset, duckdb::ExceptionType::BINDER,
                       fmt::format("the table property {} is not set", quote_value(key)));
    });
    return "UNSET TBLPROPERTIES";
}

// Returns the operation for the table's history.
const char* read_change(TokenCursor& cursor, Redefinition& change, ObjectKind kind) {
    if (cursor.accept("ALTER") || cursor.accept("CHANGE")) return change_column(cursor, change, kind);
    if (cursor.accept("UNSET TBLPROPERTIES")) return unset_properties(cursor, change);
    if (cursor.accept("DISABLE LIFECYCLE")) {
        unset_property(change.definition(), kLifecycleProperty);
        return "UNSET TBLPROPERTIES";
    }
    if (const bool clusters = cursor.peek("CLUSTER BY"); clusters || cursor.accept("SET")) {
        TableClauses clauses;
        if (cursor.peek("PARTITIONED") || !read_table_clause(cursor, clauses))
            cursor.fail_expecting("TBLPROPERTIES, LIFECYCLE or COMMENT");
        clauses.apply_to(change.definition());
        return clusters ? "CLUSTER BY" : "SET TBLPROPERTIES";
    }
    if (kind != ObjectKind::Table)
        cursor.fail_expecting(
            "RENAME TO, SET, UNSET, CLUSTER BY, ALTER COLUMN, REBUILD, SUSPEND, RESUME or a schedule");
    if (cursor.accept("ADD")) return add_columns(cursor, change);
    if (cursor.accept("DROP")) return drop_columns(cursor, change);
    if (!cursor.accept("RENAME")) cursor.fail_expecting("ADD, DROP, RENAME, ALTER COLUMN, SET, UNSET or CLUSTER BY");
    cursor.accept("COLUMN");
    const auto name = cursor.name();
    cursor.expect("TO");
    change.rename_column(name, cursor.name());
    return "RENAME COLUMN";
}

Result rename(Statement& statement, const CatalogObject& object) {
    const auto written = statement.cursor.qualified_name();
    statement.cursor.expect_end();
    const auto name =
        written.schema.empty() ? ObjectName{object.name.schema, written.name} : new_name(statement, written);
    if (!object.is_stored() && !duckdb::StringUtil::CIEquals(name.schema, object.name.schema)) {
        refuse_unsupported("moving a plain view to another schema",
                           "the names in its query would change their meaning");
    }
    statement.engine.catalog().rename(object, name);
    return no_result(statement);
}

Result drop_partitions(Statement& statement, const CatalogObject& object) {
    auto& cursor = statement.cursor;
    const auto snapshot = statement.engine.catalog().table(object)->latest();
    std::string condition = "false";
    do {
        cursor.expect("PARTITION");
        const auto partition = read_partition(statement, object, snapshot->definition(), GivenValues::Required);
        condition += " OR " + partition.condition(snapshot->rows->schema);
    } while (cursor.accept(","));
    cursor.expect_end();
    return run_part(statement, fmt::format("DELETE FROM {} WHERE {}", object.name.sql(), condition));
}

}  // namespace

Result alter_relation(Statement& written) {
    const auto text = number_parameters(written.cursor.statement());
    auto statement = written.with_text(text);
    auto& cursor = statement.cursor;
    cursor.expect("ALTER");
    const auto kind = read_kind(cursor);
    const bool may_be_missing = cursor.accept("IF EXISTS");
    const auto name = cursor.qualified_name();
    if (!find_relation(statement, name)) {
        if (kind != ObjectKind::MaterializedView && is_elsewhere(statement, name))
            return run_with_duckdb(written, written.cursor.statement());
        if (may_be_missing) return no_result(statement);
    }
    const auto object = existing_relation(statement, name);
    check_kind(*object, kind);
    if (!object->options.is_parameterised &&
        (cursor.peek("DROP PARTITION (") || cursor.peek("DROP IF EXISTS PARTITION ("))) {
        if (!cursor.accept("DROP IF EXISTS")) cursor.expect("DROP");
        return drop_partitions(statement, *existing_table(statement, name, "drop a partition of"));
    }
    require_no_transaction(statement.context(), "ALTER");
    if (auto result = object->kind == ObjectKind::MaterializedView ? alter_view(statement, object) : nullptr)
        return result;
    if (cursor.accept("RENAME TO")) return rename(statement, *object);
    if (!object->is_stored()) cursor.fail_expecting("RENAME TO");
    for (const auto* unsupported : {"ADD PRIMARY KEY", "ADD CONSTRAINT", "DROP PRIMARY KEY", "DROP CONSTRAINT",
                                    "ADD PARTITION (", "ADD IF NOT EXISTS PARTITION ("}) {
        if (cursor.peek(unsupported))
            refuse_unsupported("changing a constraint or adding an empty partition",
                               "CREATE OR REPLACE TABLE sets a key, and a partition comes with its first row");
    }
    const size_t start = cursor.offset();
    Redefinition change(statement, *object);
    const auto* operation = read_change(cursor, change, object->kind);
    cursor.expect_end();
    change.commit({operation, {{"change", text.substr(start)}}});
    return no_result(statement);
}

Result comment_on(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("COMMENT ON");
    const bool is_column = cursor.accept("COLUMN");
    const auto kind = is_column ? ObjectKind::Table : read_kind(cursor);
    auto name = cursor.qualified_name();
    std::string column;
    if (is_column && cursor.accept(".")) {
        column = cursor.name();
    } else if (is_column) {
        column = std::exchange(name.name, std::exchange(name.schema, std::exchange(name.database, "")));
        if (name.name.empty()) cursor.fail_at(name.offset, duckdb::ExceptionType::PARSER, "expected table.column");
    }
    if (is_elsewhere(statement, name)) return run_with_duckdb(statement, cursor.statement());
    const auto object = is_column ? stored_relation(statement, name) : existing_relation(statement, name);
    check_kind(*object, kind);
    cursor.expect("IS");
    const auto value = evaluate(statement, cursor.until(",", "text or NULL"));
    cursor.expect_end();
    const auto comment = value.IsNull() ? "" : value.ToString();

    require_no_transaction(statement.context(), "COMMENT ON");
    if (!object->is_stored()) {
        statement.engine.catalog().update(*object, [&](CatalogObject& view) { view.comment = comment; });
        return no_result(statement);
    }
    Redefinition change(statement, *object);
    (is_column ? change.column(column).comment : change.definition().comment) = comment;
    change.commit("COMMENT");
    return no_result(statement);
}

}  // namespace upwell
