#include "sql/table_functions.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/lake/database.hpp"
#include "sql/lake/moments.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/rows_function.hpp"
#include "sql/values.hpp"
#include "table/change_feed.hpp"
#include "table/changes.hpp"
#include "table/vacuum.hpp"
#include "upkeep/holds.hpp"

namespace upwell {
namespace {

using duckdb::ClientContext;
using duckdb::ColumnDataCollection;
using duckdb::LogicalType;
using duckdb::Value;

constexpr auto kError = duckdb::ExceptionType::INVALID_INPUT;

// Those from the first argument to the second, oldest first.
std::vector<int64_t> versions_in(ClientContext& context, const ObjectUse& use, const std::vector<Value>& arguments) {
    constexpr auto kWhat = "table_changes()";
    auto& table = *use.table;
    const auto newest = use.snapshot->version;
    const auto is_version = [](const Value& value) {
        return value.type().IsNumeric() || whole_number(value.ToString());
    };
    std::vector<int64_t> versions;
    for (auto version = newest; version > kNoVersion; version = table.previous(version).value_or(kNoVersion))
        versions.push_back(version);
    std::ranges::reverse(versions);
    // Each is a place in the list: that of the first version that is wanted, or of the first that no longer is.
    const auto after_time = [&](int64_t time_ms) {
        const auto version = table.version_at(time_ms);
        return version ? std::min(std::ranges::find(versions, *version) - versions.begin() + 1, std::ssize(versions))
                       : 0;
    };
    const auto place_of = [&](int64_t version) { return std::ranges::find(versions, version) - versions.begin(); };
    const auto& from = arguments[1];
    const auto to = arguments.size() > 2 ? arguments[2] : Value::BIGINT(newest);
    const auto first =
        is_version(from) ? place_of(to_version(from, kWhat)) : after_time(to_time_ms(context, from, kWhat) - 1);
    const auto end = arguments.size() == 2 ? std::ssize(versions)
                     : is_version(to)      ? place_of(to_version(to, kWhat)) + 1
                                           : after_time(to_time_ms(context, to, kWhat));
    // A range that ends just before it starts is empty, so that a reader who has seen everything can ask again.
    const bool is_unknown = first == std::ssize(versions) && is_version(from) && to_version(from, kWhat) - 1 != newest;
    if (is_unknown || end > std::ssize(versions) || first > end) {
        fail(kError, "{} has no changes from version {} to {}; its versions end at {}, and DESCRIBE HISTORY lists them",
             use.object->name.text(), from.ToString(), to.ToString(), newest);
    }
    return {versions.begin() + first, versions.begin() + end};
}

// Reads one commit at each call.
struct ChangeReader {
    bool operator()(ClientContext& context, ColumnDataCollection& output) {
        if (next == versions.size()) return false;
        const auto version = versions[next++];
        const auto step = use.table->step(before, version);
        if (!step) fail(duckdb::ExceptionType::IO, "the log of {} lacks version {}", use.object->name.text(), version);
        // A replacement, and not just columns that came or went.
        if (step->changes_schema && !step->transitions.empty() &&
            !keeps_columns(before->rows->schema, step->snapshot->rows->schema)) {
            fail(kError, "version {} of {} replaced its columns; ask for the changes before it or after it", version,
                 use.object->name.text());
        }
        before = step->snapshot;
        const auto time_ms = before->time_ms != 0 ? before->time_ms : use.table->describe(version).value().time_ms;
        read_row_changes(context, last->definition(), net_changes(step->transitions), [&](duckdb::DataChunk& typed) {
            duckdb::DataChunk rows;
            for (auto& column : typed.data) rows.data.emplace_back(column);
            rows.data.emplace_back(Value::BIGINT(version));
            rows.data.emplace_back(timestamp_value(time_ms));
            rows.SetCardinality(typed);
            output.Append(rows);
        });
        return true;
    }

    ObjectUse use;
    std::vector<int64_t> versions;
    // Null before the first commit.
    SnapshotPtr before;
    SnapshotPtr last;
    size_t next = 0;
};

void check_retained(Table& table, const ObjectUse& use, int64_t first) {
    const auto retention_ms = use.snapshot->options().change_retention_ms;
    const auto commit = table.commit_of(first);
    const auto horizon = table.keep_folder().horizon();
    if (!commit || commit->time_ms <= table.host().clock->now_ms() - retention_ms ||
        (horizon > 0 && first <= horizon) || retention_ms == 0) {
        fail(kError,
             "the changes of {} in version {} have expired, as 'cdc.data.retain.hours' is {}; it has those from "
             "version {} on",
             use.object->name.text(), first, retention_ms / kMsPerHour,
             std::max(oldest_retained(table, retention_ms), first) + 1);
    }
}

BoundRows bind_changes(ClientContext& context, const std::vector<Value>& arguments) {
    auto& transaction = LakeTransaction::of(context);
    const auto use = transaction.use(named_table(context, arguments[0]));
    const auto& name = use.object->name;
    const auto versions = versions_in(context, use, arguments);
    if (versions.empty()) return {with_change_columns(use.snapshot->rows->schema), [](auto&, auto&) { return false; }};
    if (use.object->is_managed())
        check_retained(*LakeDatabase::of(*context.db).names().table(*use.object), use, versions.front());
    const auto start = use.table->previous(versions.front());
    if (!start)
        fail(kError, "the changes of {} in version {} have expired with the version before it", name.text(),
             versions.front());
    const auto oldest = transaction.hold(*use.table, *start == kNoVersion ? versions.front() : *start, name);
    const ChangeReader reader{use, versions, *start == kNoVersion ? nullptr : oldest,
                              transaction.hold(*use.table, versions.back(), name)};
    return {with_change_columns(reader.last->rows->schema), reader};
}

ValueRow history_row(int64_t version, const VersionInfo& commit) {
    return {Value::BIGINT(version),
            timestamp_value(commit.time_ms),
            text_or_null(commit.operation),
            map_value(commit.parameters, LogicalType::VARCHAR),
            map_value(commit.metrics, LogicalType::BIGINT),
            Value::BOOLEAN(commit.is_blind_append),
            text_or_null(commit.engine)};
}

BoundRows bind_history(ClientContext& context, const std::vector<Value>& arguments) {
    const auto use = LakeTransaction::of(context).use(named_table(context, arguments[0]));
    const Schema columns{{"version", LogicalType::BIGINT},
                         {"timestamp", LogicalType::TIMESTAMP_TZ},
                         {"operation", LogicalType::VARCHAR},
                         {"operationParameters", LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR)},
                         {"operationMetrics", LogicalType::MAP(LogicalType::VARCHAR, LogicalType::BIGINT)},
                         {"isBlindAppend", LogicalType::BOOLEAN},
                         {"engineInfo", LogicalType::VARCHAR}};
    return {columns,
            [table = use.table, version = use.snapshot->version](ClientContext&, ColumnDataCollection& output) mutable {
                constexpr size_t kBatchRows = 256;
                std::vector<ValueRow> rows;
                for (; rows.size() < kBatchRows; version = table->previous(version).value_or(kNoVersion)) {
                    const auto commit = table->describe(version);
                    if (!commit) break;
                    rows.push_back(history_row(version, *commit));
                }
                append_rows(output, rows);
                return rows.size() == kBatchRows;
            }};
}

std::vector<ValueRow> hold_rows(Catalog& catalog, const CatalogObject& object) {
    const auto table = catalog.table(object);
    const auto latest = table->latest();
    const auto retention_ms = latest->options().data_retention_ms;
    const auto retained = oldest_retained(*table, retention_ms);
    std::vector<ValueRow> rows;
    const auto add = [&](const Value& holder, const char* reason, int64_t version) {
        uint64_t bytes = 0;
        std::vector<std::string> paths;
        if (version < retained) {
            std::ranges::set_difference(files_since(*table, version, INT64_MAX),
                                        files_since(*table, retained, INT64_MAX), std::back_inserter(paths));
        }
        for (const auto& path : paths) bytes += catalog.host().store->status(path).value_or(FileStatus()).bytes;
        const auto commit = table->commit_of(version);
        rows.push_back({object.name.text(), holder, reason, Value::BIGINT(version),
                        commit ? timestamp_value(commit->time_ms) : Value(), Value::BIGINT(latest->version - version),
                        count_value(paths.size()), count_value(bytes)});
    };
    for (const auto& hold : view_holds(catalog, object, retention_ms)) {
        if (hold.version < latest->version)
            add(hold.view.text(), hold.is_dropped ? "dropped view" : "view", hold.version);
    }
    if (const auto leased = table->keep_folder().oldest_leased(); leased && *leased < latest->version)
        add(Value(), "running statement", *leased);
    return rows;
}

BoundRows bind_holds(ClientContext& context, const std::vector<Value>& arguments) {
    const Schema columns{{"name", LogicalType::VARCHAR},       {"held_by", LogicalType::VARCHAR},
                         {"reason", LogicalType::VARCHAR},     {"version", LogicalType::BIGINT},
                         {"since", LogicalType::TIMESTAMP_TZ}, {"versions_behind", LogicalType::BIGINT},
                         {"files", LogicalType::BIGINT},       {"bytes", LogicalType::BIGINT}};
    return {columns,
            [objects = named_tables(context, arguments)](ClientContext& running, ColumnDataCollection& output) {
                for (const auto& object : objects)
                    append_rows(output, hold_rows(LakeDatabase::of(*running.db).names(), *object));
                return false;
            }};
}

}  // namespace

void register_table_functions(duckdb::DatabaseInstance& database) {
    register_rows_function(database, "table_changes", 2, 3, bind_changes);
    register_rows_function(database, "table_history", 1, 1, bind_history);
    register_rows_function(database, "retention_holds", 0, 1, bind_holds);
}

}  // namespace upwell
