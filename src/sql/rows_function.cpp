#include "sql/rows_function.hpp"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/binder.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "sql/cursor.hpp"
#include "sql/lake/entries.hpp"
#include "sql/lake/transaction.hpp"

namespace upwell {
namespace {

struct Definition final : duckdb::TableFunctionInfo {
    explicit Definition(BindRows function) : bind(function) {}

    BindRows bind;
};

struct Call final : duckdb::TableFunctionData {
    bool SupportStatementCache() const override { return false; }

    BoundRows rows;
};

struct Run final : duckdb::GlobalTableFunctionState {
    BoundRows rows;
    bool has_more = true;
    std::optional<duckdb::ColumnDataCollection> batch;
    duckdb::ColumnDataScanState scan;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_call(duckdb::ClientContext& context,
                                                   duckdb::TableFunctionBindInput& input,
                                                   duckdb::vector<duckdb::LogicalType>& types,
                                                   duckdb::vector<std::string>& names) {
    auto call = duckdb::make_uniq<Call>();
    call->rows = input.info->Cast<Definition>().bind(context, input.inputs);
    types = column_types(call->rows.columns);
    names = column_names(call->rows.columns);
    return call;
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(duckdb::ClientContext& /*context*/,
                                                           duckdb::TableFunctionInitInput& input) {
    auto run = duckdb::make_uniq<Run>();
    run->rows = input.bind_data->Cast<Call>().rows;
    return run;
}

void produce(duckdb::ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
    auto& run = input.global_state->Cast<Run>();
    while (!(run.batch && run.batch->Scan(run.scan, output)) && run.has_more) {
        throw_if_interrupted(context);
        run.scan = {};
        run.has_more = run.rows.next(context, run.batch.emplace(context, column_types(run.rows.columns)));
        run.batch->InitializeScan(run.scan, duckdb::ColumnDataScanProperties::DISALLOW_ZERO_COPY);
    }
}

}  // namespace

void register_rows_function(duckdb::DatabaseInstance& database, const std::string& name, size_t fewest_arguments,
                            size_t most_arguments, BindRows bind) {
    duckdb::TableFunctionSet functions(name);
    for (size_t count = fewest_arguments; count <= most_arguments; ++count) {
        duckdb::TableFunction function(duckdb::vector<duckdb::LogicalType>(count, duckdb::LogicalType::ANY), produce,
                                       bind_call, start);
        function.function_info = duckdb::make_shared_ptr<Definition>(bind);
        functions.AddFunction(std::move(function));
    }
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(functions);
}

CatalogObjectPtr named_table(duckdb::ClientContext& context, const duckdb::Value& argument) {
    if (argument.IsNull())
        fail(duckdb::ExceptionType::BINDER, "expected the name of a table or a materialized view, not NULL");
    const auto text = argument.ToString();
    QualifiedName name{.name = text};
    // Text that is no name in SQL, such as 'my table', can only mean itself.
    attempt([&] {
        TokenCursor cursor(text);
        auto parsed = cursor.qualified_name();
        if (cursor.at_end()) name = std::move(parsed);
    });
    duckdb::Binder::BindSchemaOrCatalog(context, name.database, name.schema);
    const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, name.name);
    const auto* table =
        dynamic_cast<const LakeTable*>(&duckdb::Catalog::GetEntry(context, name.database, name.schema, lookup));
    if (table == nullptr)
        fail(duckdb::ExceptionType::CATALOG, "{} is not a table or a materialized view of the lake", text);
    return table->object();
}

std::vector<CatalogObjectPtr> named_tables(duckdb::ClientContext& context,
                                           const std::vector<duckdb::Value>& arguments) {
    if (!arguments.empty()) return {named_table(context, arguments.front())};
    std::vector<CatalogObjectPtr> objects;
    for (const auto& [key, object] : LakeTransaction::of(context).names()->objects) {
        if (object->is_managed()) objects.push_back(object);
    }
    return objects;
}

}  // namespace upwell
