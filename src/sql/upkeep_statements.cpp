#include "sql/upkeep_statements.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/clauses.hpp"
#include "sql/dialect.hpp"
#include "sql/lake/moments.hpp"
#include "sql/lake/transaction.hpp"
#include "table/compaction.hpp"
#include "table/history.hpp"
#include "table/partitions.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

DataFiles files_where(Statement& statement, const CatalogObject& object, const Snapshot& snapshot,
                      const std::string& condition) {
    const auto& table = snapshot.definition();
    const auto columns = quote_names(names_at(table.schema, table.partition_columns));
    if (columns.empty())
        fail(duckdb::ExceptionType::BINDER, "WHERE chooses partitions, and {} has none", object.name.text());
    const auto chosen =
        run_part(statement, fmt::format("SELECT DISTINCT * FROM (SELECT {} FROM {}) AS partitions WHERE {}", columns,
                                        object.name.sql(), condition));
    auto partitions = files_by_partition(snapshot.rows->files, table.schema, table.partition_columns);
    DataFiles files;
    for (const auto& row : chosen->Collection().Rows()) {
        Partition partition;
        for (size_t column = 0; column < table.partition_columns.size(); ++column)
            partition.values.push_back(row.GetValue(column));
        std::ranges::move(std::exchange(partitions[partition.key()], {}), std::back_inserter(files));
    }
    return files;
}

bool has_partition(const Snapshot& snapshot, const Schema& schema, const PartitionClause& partition) {
    return std::ranges::any_of(snapshot.rows->files, [&](const DataFilePtr& file) {
        return std::ranges::all_of(partition.values, [&](const auto& entry) {
            const auto value = file->parquet()->partition_value(schema[entry.first]);
            return value && Value::NotDistinctFrom(*value, entry.second);
        });
    });
}

// Its rows as they were last are inserted again, which enforces the key.
Result undrop_partition(Statement& statement, const CatalogObject& object) {
    const auto table = statement.engine.catalog().table(object);
    const auto latest = table->latest();
    const auto& schema = latest->rows->schema;
    const auto partition = read_partition(statement, object, latest->definition(), GivenValues::Required);
    statement.cursor.expect_end();
    if (has_partition(*latest, schema, partition))
        fail(duckdb::ExceptionType::CATALOG, "{} has that partition", object.name.text());
    const auto horizon = table->keep_folder().horizon();
    for (auto version = latest->version; version > horizon; --version) {
        const auto commit = table->commit_of(version);
        const auto before =
            commit && !commit->removes.empty() && commit->changes_content() ? table->at(version - 1) : nullptr;
        if (!before || !has_partition(*before, schema, partition)) continue;
        std::vector<std::string> targets;
        std::vector<std::string> sources;
        for (const auto& column : schema) {
            const auto earlier = std::ranges::find(before->rows->schema, column.stored_name(), &Column::stored_name);
            if (earlier == before->rows->schema.end()) continue;
            targets.push_back(column.name);
            sources.push_back(earlier->name);
        }
        // The last condition makes it no blind append, so two of these cannot both succeed.
        return run_part(
            statement,
            fmt::format("INSERT INTO {0} ({1}) SELECT * FROM (SELECT {2} FROM {0} AT (VERSION => {3})) AS earlier({1}) "
                        "WHERE {4} AND NOT EXISTS (FROM {0} WHERE {4})",
                        object.name.sql(), quote_names(targets), quote_names(sources), version - 1,
                        partition.condition(schema)));
    }
    fail(duckdb::ExceptionType::CATALOG, "no version of {} within its retention has that partition",
         object.name.text());
}

}  // namespace

Result optimize_table(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("OPTIMIZE");
    cursor.accept("TABLE");
    const auto object = stored_relation(statement, cursor.qualified_name());
    require_no_transaction(statement.context(), "OPTIMIZE");
    const auto table = statement.engine.catalog().table(*object);
    const auto [base, lease] = hold_latest(*table);
    OptimizeRequest request{.files = base->rows->files, .rewrites_all = cursor.accept("FULL")};
    if (cursor.accept("WHERE"))
        request.files = files_where(statement, *object, *base, cursor.until("ZORDER BY", "a condition"));
    if (cursor.accept("ZORDER BY")) {
        auto names = cursor.peek("(") ? cursor.names() : std::vector{cursor.name()};
        while (cursor.accept(",")) names.push_back(cursor.name());
        request.z_order = existing_columns(base->rows->schema, names, "the table's ZORDER BY");
    }
    cursor.expect_end();
    const auto [removed, added, version] = optimize(statement.context(), *table, base, request);
    return record_result(statement, {{"name", object->name.text()},
                                     {"version", Value::BIGINT(version)},
                                     {"files_removed", count_value(removed.size())},
                                     {"files_added", count_value(added.size())},
                                     {"bytes_removed", count_value(stored_bytes(removed))},
                                     {"bytes_added", count_value(stored_bytes(added))}});
}

Result vacuum_tables(Statement& statement) {
    constexpr int64_t kMostHours = 100'000'000;
    auto& cursor = statement.cursor;
    cursor.expect("VACUUM");
    const bool is_whole_lake =
        cursor.at_end() || cursor.peek("DRY RUN") || (cursor.peek("RETAIN") && cursor.next_is(TokenKind::Number, 1));
    const auto object = is_whole_lake ? nullptr : stored_relation(statement, cursor.qualified_name());
    Janitor::Request request;
    if (cursor.accept("RETAIN")) {
        request.retention_ms = std::min(cursor.integer(), kMostHours) * kMsPerHour;
        cursor.expect("HOURS");
    }
    if (cursor.accept("DRY RUN")) request.mode = RunMode::Dry;
    cursor.expect_end();
    require_no_transaction(statement.context(), "VACUUM");

    auto& janitor = statement.engine.janitor();
    std::vector<ValueRow> rows;
    for (const auto& [name, action, target, bytes] : object ? janitor.clean(statement.context(), *object, request)
                                                            : janitor.clean_lake(statement.context(), request)) {
        rows.push_back({text_or_null(target), name ? Value(name->text()) : Value(), action,
                        bytes ? count_value(*bytes) : Value()});
    }
    return rows_result(statement,
                       {{"path", LogicalType::VARCHAR},
                        {"name", LogicalType::VARCHAR},
                        {"action", LogicalType::VARCHAR},
                        {"bytes", LogicalType::BIGINT}},
                       rows);
}

Result restore_table(Statement& statement) {
    auto& cursor = statement.cursor;
    cursor.expect("RESTORE");
    cursor.accept("TABLE");
    const auto object = existing_table(statement, cursor.qualified_name(), "restore");
    cursor.accept("TO");
    // Without TO, the clause has been taken for that of a query.
    const bool is_respelt = cursor.accept("AT (");
    const std::string unit = cursor.peek("VERSION") ? "VERSION" : "TIMESTAMP";
    if (!cursor.accept(unit + (is_respelt ? " = >" : " AS OF")))
        cursor.fail_expecting("VERSION AS OF or TIMESTAMP AS OF");
    const auto moment = evaluate(statement, cursor.until(",", "a version or a time"));
    if (is_respelt) cursor.expect(")");
    cursor.expect_end();
    require_no_transaction(statement.context(), "RESTORE");

    const auto table = statement.engine.catalog().table(*object);
    const auto name = object->name.text();
    const auto [earlier, lease] =
        hold_version(*table, version_named(statement.context(), *table, name, unit, moment), name);
    const auto restored = restore(statement.context(), table, *earlier);
    return record_result(statement, {{"name", name},
                                     {"version", Value::BIGINT(restored->version)},
                                     {"restored_version", Value::BIGINT(earlier->version)},
                                     {"rows", count_value(restored->rows->live_rows())}});
}

Result undrop(Statement& written) {
    const auto text = number_parameters(written.cursor.statement());
    auto statement = written.with_text(text);
    auto& cursor = statement.cursor;
    cursor.expect("UNDROP");
    const auto kind = read_kind(cursor);
    const auto name = cursor.qualified_name();
    if (cursor.accept("PARTITION"))
        return undrop_partition(statement, *existing_table(statement, name, "undrop a partition of"));
    cursor.expect_end();
    require_no_transaction(statement.context(), "UNDROP");
    const auto dropped = find_dropped(statement, name);
    if (!dropped) {
        cursor.fail_at(name.offset, duckdb::ExceptionType::CATALOG,
                       fmt::format("nothing called {} has been dropped within its retention; see SHOW TABLES DROPPED",
                                   quote_name(name.name)));
    }
    check_kind(dropped->object, kind);
    statement.engine.catalog().undrop(dropped->id);
    return no_result(statement);
}

}  // namespace upwell
