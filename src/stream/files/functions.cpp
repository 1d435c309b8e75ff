#include "stream/files/functions.hpp"

#include <duckdb/main/extension/extension_loader.hpp>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/text.hpp"
#include "stream/batch.hpp"
#include "stream/files/column_list.hpp"
#include "stream/files/columns.hpp"
#include "stream/files/scan.hpp"
#include "stream/files/taken_files.hpp"

namespace upwell::files {
namespace {

using duckdb::ClientContext;
using duckdb::LogicalType;
using duckdb::TableFunctionBindInput;
using Types = duckdb::vector<LogicalType>;
using Names = duckdb::vector<std::string>;

constexpr auto kError = duckdb::ExceptionType::BINDER;

struct Access final : duckdb::TableFunctionInfo {
    Access(FileStorePtr file_store, Guard location_guard)
        : store(std::move(file_store)), guard(std::move(location_guard)) {}

    FileStorePtr store;
    Guard guard;
};

std::string path_in(const duckdb::Value& argument) {
    if (argument.IsNull()) fail(kError, "the path of the files cannot be NULL");
    return argument.ToString();
}

void describe(FileScan& scan, const Schema& inferred, const std::string& path, Types& types, Names& names) {
    scan.columns = settle_columns(inferred, scan.options);
    if (scan.columns.empty()) {
        fail(kError,
             "no file at {} has a record of that format to take the columns from; check the path, or give a schema",
             quote_value(path));
    }
    types = column_types(scan.columns);
    names = column_names(scan.columns);
    if (scan.options.rescued_column.empty()) return;
    types.emplace_back(LogicalType::VARCHAR);
    names.push_back(scan.options.rescued_column);
}

duckdb::unique_ptr<duckdb::FunctionData> bind_read(ClientContext& context, TableFunctionBindInput& input, Types& types,
                                                   Names& names) {
    const auto& access = input.info->Cast<Access>();
    auto scan = duckdb::make_uniq<FileScan>(access.store, FileOptions(context, Arguments(input)));
    const auto& given = input.inputs[0];
    const bool is_list = given.type().IsNested() && !given.IsNull();
    for (const auto& path : is_list ? duckdb::ListValue::GetChildren(given) : input.inputs) {
        std::ranges::move(list_files(context, *access.store, access.guard, path_in(path), scan->options),
                          std::back_inserter(scan->files));
    }
    describe(*scan, infer_columns(context, *access.store, scan->files, scan->options), given.ToString(), types, names);
    return scan;
}

// A table gets its columns when its query is described, on the connection that then reads. They must hold in that
// reading, though other files may have landed since, and a full refresh has no position to take them from.
struct DescribedColumns final : duckdb::ClientContextState {
    std::map<std::string, std::string> by_key;
};

// One call of stream_files() in one batch. Its position holds the inferred columns, and counts the files taken.
struct Stream {
    std::vector<ListedFile> present_files() const {
        return list_files(context, *access.store, access.guard, path, options);
    }

    std::string inferred_columns() const {
        auto& described = context.registered_state->GetOrCreate<DescribedColumns>("upwell_described_columns")->by_key;
        if (batch.purpose() == StreamBatch::Purpose::Read) {
            ensure(described.contains(key), "a stream is described before it is read");
            return described.at(key);
        }
        const auto& position = batch.position(key);
        if (!position.is_null()) return described[key] = position.at("columns").get<std::string>();
        return described[key] = print_column_list(infer_columns(context, *access.store, present_files(), options));
    }

    Json plan(Overwrites overwrites) const {
        Json made{{"columns", inferred_columns()}, {"files", Json::array()}};
        if (batch.purpose() == StreamBatch::Purpose::Audit) audit();
        if (batch.purpose() != StreamBatch::Purpose::Read) return made;
        auto& taken = batch.keys(key);
        for (const auto& file : take_new_files(taken, present_files(), overwrites))
            made["files"].push_back({file.path, file.relative_path, file.status.bytes, file.status.modified_ms});
        const Json position{{"columns", made["columns"]}, {"files", taken.all().size()}};
        if (position != batch.position(key)) batch.move_to(key, position);
        return made;
    }

    void audit() const {
        const auto lost = lost_files(batch.keys(key), present_files());
        if (lost.empty()) return;
        batch.report_loss(fmt::format("Of the files taken from {}, {} gone or changed, such as {}.", quote_value(path),
                                      lost.size() == 1 ? "1 is" : fmt::format("{} are", lost.size()),
                                      quote_value(lost.front().empty() ? path : lost.front())));
    }

    ClientContext& context;
    StreamBatch& batch;
    const Access& access;
    const FileOptions& options;
    std::string path;
    std::string key;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_stream(ClientContext& context, TableFunctionBindInput& input,
                                                     Types& types, Names& names) {
    auto& batch = StreamBatch::of(context, "stream_files");
    const auto& access = input.info->Cast<Access>();
    const Arguments arguments(input);
    auto scan = duckdb::make_uniq<FileScan>(access.store, FileOptions(context, arguments));
    if (!arguments.flag("includeExistingFiles").value_or(true))
        fail(kError, "includeExistingFiles := false is not supported; filter on _metadata.file_modification_time");
    const auto allows = arguments.flag("allowOverwrites");
    const auto overwrites = !allows ? Overwrites::StopIfResized : *allows ? Overwrites::TakeAgain : Overwrites::Ignore;

    const auto path = path_in(input.inputs[0]);
    // By the path as it is written, so that a project can be moved together with its lake.
    const auto key =
        Json{"files", arguments.text("flow").value_or(""), normal_path(path + "/"), scan->options.name_pattern}.dump();
    const Stream stream{context, batch, access, scan->options, path, key};
    const auto& plan = batch.plan(key, [&] { return stream.plan(overwrites); });
    for (const auto& file : plan.at("files"))
        scan->files.push_back({file[0], file[1], {.bytes = file[2], .modified_ms = file[3]}});
    const std::string inferred = plan.at("columns");
    describe(*scan, inferred.empty() ? Schema() : parse_column_list(context, inferred), path, types, names);
    return scan;
}

}  // namespace

void register_functions(duckdb::DatabaseInstance& database, FileStorePtr store, Guard guard) {
    const auto access = duckdb::make_shared_ptr<Access>(std::move(store), std::move(guard));
    const auto function_of = [&](const char* name, const LogicalType& path, duckdb::table_function_bind_t bind) {
        duckdb::TableFunction function(name, {path}, nullptr, bind);
        function.function_info = access;
        FileOptions::declare(function);
        set_scan_callbacks(function);
        return function;
    };
    duckdb::ExtensionLoader loader(database, "upwell");
    duckdb::TableFunctionSet read(function_of("read_files", LogicalType::VARCHAR, bind_read));
    read.AddFunction(function_of("read_files", LogicalType::LIST(LogicalType::VARCHAR), bind_read));
    loader.RegisterFunction(read);
    auto stream = function_of("stream_files", LogicalType::VARCHAR, bind_stream);
    declare_arguments(stream, std::array{"allowOverwrites", "flow", "includeExistingFiles"});
    loader.RegisterFunction(stream);
}

}  // namespace upwell::files
