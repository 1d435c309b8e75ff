#include "sql/view_history.hpp"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/qualified_name.hpp>

#include "base/error.hpp"
#include "sql/lake/database.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

Value count(uint64_t number) { return Value::BIGINT(static_cast<int64_t>(number)); }
Value text_or_null(const std::string& text) { return text.empty() ? Value(LogicalType::VARCHAR) : Value(text); }

Schema history_columns() {
    auto columns = outcome_columns();
    columns.insert(columns.end(), {{"started_at", LogicalType::TIMESTAMP_TZ},
                                   {"state", LogicalType::VARCHAR},
                                   {"error", LogicalType::VARCHAR},
                                   {"version", LogicalType::BIGINT},
                                   {"source_versions", LogicalType::MAP(LogicalType::VARCHAR, LogicalType::BIGINT)}});
    return columns;
}

std::vector<Value> history_row(const ObjectName& view, const RefreshRecord& record) {
    duckdb::vector<Value> names;
    duckdb::vector<Value> versions;
    for (const auto& [name, version] : record.source_versions) {
        names.emplace_back(name);
        versions.push_back(Value::BIGINT(version));
    }
    auto row = outcome_row(view, record);
    row.insert(row.end(),
               {Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(record.started_ms * 1000)),
                Value(record.error ? "FAILED" : "SUCCEEDED"), text_or_null(record.error.value_or("")),
                Value::BIGINT(record.version), Value::MAP(LogicalType::VARCHAR, LogicalType::BIGINT, names, versions)});
    return row;
}

struct Views : duckdb::TableFunctionData {
    std::vector<CatalogObjectPtr> objects;

    bool SupportStatementCache() const override { return false; }
};

struct Records : duckdb::GlobalTableFunctionState {
    std::vector<std::pair<ObjectName, RefreshRecord>> records;
    size_t next = 0;
};

CatalogObjectPtr find_view(duckdb::ClientContext& context, const CatalogState& catalog, const Value& argument) {
    if (argument.IsNull())
        fail(duckdb::ExceptionType::BINDER, "refresh_history() takes the name of a materialized view, not NULL");
    const auto name = duckdb::QualifiedName::Parse(argument.ToString());
    const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, name.name);
    const auto& entry = duckdb::Catalog::GetEntry(context, name.catalog, name.schema, lookup);
    auto object = catalog.find_relation({canonical_schema(entry.ParentSchema().name), entry.name});
    if (!object || object->kind != ObjectKind::MaterializedView)
        fail(duckdb::ExceptionType::CATALOG, "{} is not a materialized view", argument.ToString());
    return object;
}

duckdb::unique_ptr<duckdb::FunctionData> bind(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input,
                                              duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
    types = column_types(history_columns());
    names = column_names(history_columns());
    const auto catalog = LakeDatabase::of(*context.db).names().latest();
    auto views = duckdb::make_uniq<Views>();
    if (!input.inputs.empty()) views->objects = {find_view(context, *catalog, input.inputs[0])};
    for (const auto& [key, object] : catalog->objects) {
        if (input.inputs.empty() && object->kind == ObjectKind::MaterializedView) views->objects.push_back(object);
    }
    return views;
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(duckdb::ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
    auto state = duckdb::make_uniq<Records>();
    for (const auto& view : input.bind_data->Cast<Views>().objects) {
        for (auto& record : read_history(*LakeDatabase::of(*context.db).names().table(*view)))
            state->records.emplace_back(view->name, std::move(record));
    }
    std::ranges::stable_sort(state->records, {}, [](const auto& entry) { return entry.second.started_ms; });
    return state;
}

void produce(duckdb::ClientContext& /*context*/, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
    auto& state = input.global_state->Cast<Records>();
    for (; state.next < state.records.size() && output.size() < STANDARD_VECTOR_SIZE; state.next++) {
        const auto row = history_row(state.records[state.next].first, state.records[state.next].second);
        for (size_t column = 0; column < row.size(); column++) output.SetValue(column, output.size(), row[column]);
        output.SetCardinality(output.size() + 1);
    }
}

}  // namespace

Schema outcome_columns() {
    return {{"name", LogicalType::VARCHAR},         {"refresh_mode", LogicalType::VARCHAR},
            {"reason_code", LogicalType::VARCHAR},  {"reason", LogicalType::VARCHAR},
            {"rows_inserted", LogicalType::BIGINT}, {"rows_deleted", LogicalType::BIGINT},
            {"rows_read", LogicalType::BIGINT},     {"duration_ms", LogicalType::DOUBLE}};
}

std::vector<Value> outcome_row(const ObjectName& view, const RefreshRecord& record) {
    const auto reason = record.reason.value_or(Reason{});
    return {view.text(),
            text_or_null(record.mode),
            text_or_null(reason.code),
            text_or_null(reason.sentence),
            count(record.rows_inserted),
            count(record.rows_deleted),
            count(record.rows_read),
            Value::DOUBLE(std::round(record.duration_ms * 100) / 100)};
}

void register_refresh_history(duckdb::DatabaseInstance& database) {
    duckdb::TableFunctionSet functions("refresh_history");
    functions.AddFunction(duckdb::TableFunction({}, produce, bind, start));
    functions.AddFunction(duckdb::TableFunction({LogicalType::VARCHAR}, produce, bind, start));
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(functions);
}

}  // namespace upwell
