#include "sql/table_stream.hpp"

#include <duckdb/main/extension/extension_loader.hpp>

#include "base/error.hpp"
#include "sql/lake/transaction.hpp"
#include "sql/rows_function.hpp"
#include "stream/batch.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::LogicalType;

constexpr auto kFlow = "flow";
constexpr auto kSkip = "skip_change_commits";

struct NewRows {
    DataFiles files;
    // The first version that updated or deleted rows. The files have nothing of such a version.
    std::optional<int64_t> change_commit;
};

// The same only for one version of one table.
Json moment_of(const CatalogObject& object, const Snapshot& snapshot) {
    Json moment{{"folder", object.folder}, {"version", snapshot.version}};
    if (snapshot.mark) moment["mark"] = {snapshot.mark->table, snapshot.mark->rows};
    return moment;
}

[[noreturn]] void refuse_gap(const ObjectUse& use, std::string_view cause) {
    fail(duckdb::ExceptionType::INVALID_INPUT,
         "the stream of {} cannot go on, because {}; to start again, use REFRESH STREAMING TABLE ... FULL ALLOW LOSS",
         use.object->name.text(), cause);
}

NewRows rows_since(duckdb::ClientContext& context, const ObjectUse& use, const Json& moment) {
    if (moment == moment_of(*use.object, *use.snapshot)) return {};
    auto& table = *use.table;
    const int64_t start = moment.at("version");
    const auto lease = moment.at("folder") == use.object->folder ? table.hold(start) : nullptr;
    auto before = lease ? table.at(start) : nullptr;
    if (!before || moment != moment_of(*use.object, *before))
        refuse_gap(use, "the table has been replaced, or has lost the version that was last read");
    LakeTransaction::of(context).hold(table, start, use.object->name);

    std::vector<int64_t> versions;
    for (auto version = use.snapshot->version; version != start;
         version = table.previous(version).value_or(kNoVersion)) {
        if (version == kNoVersion) refuse_gap(use, "the version that was last read is not in the table's past");
        versions.push_back(version);
    }
    NewRows rows;
    for (const auto version : versions | std::views::reverse) {
        const auto step = table.step(before, version);
        if (!step) refuse_gap(use, fmt::format("its log lacks version {}", version));
        before = step->snapshot;
        const auto changes = net_changes(step->transitions);
        if (std::ranges::count(changes, -1, &FileChange::weight) > 0) {
            rows.change_commit = rows.change_commit.value_or(version);
            continue;
        }
        for (const auto& change : changes) rows.files.push_back(only_rows(*change.file, change.rows));
    }
    return rows;
}

void audit(duckdb::ClientContext& context, const ObjectUse& use, const Json& position, StreamBatch& batch) {
    const auto name = use.object->name.text();
    try {
        if (position.value("skipped", false) || rows_since(context, use, position.at("read")).change_commit)
            batch.report_loss(fmt::format("Rows of {} have been updated or deleted.", name));
    } catch (const duckdb::Exception& error) {
        if (duckdb::ErrorData(error).Type() != duckdb::ExceptionType::INVALID_INPUT) throw;
        batch.report_loss(fmt::format("{} is not the table that was read.", name));
    }
}

duckdb::unique_ptr<duckdb::FunctionData> bind_stream(duckdb::ClientContext& context,
                                                     duckdb::TableFunctionBindInput& input,
                                                     duckdb::vector<LogicalType>& types,
                                                     duckdb::vector<std::string>& names) {
    auto& batch = StreamBatch::of(context, "stream");
    const auto use = LakeTransaction::of(context).use(named_table(context, input.inputs[0]));
    auto& options = input.named_parameters;
    const auto key =
        fmt::format("{}{} {}", StreamBatch::kTableKeyPrefix, duckdb::StringUtil::Lower(use.object->name.sql()),
                    options[kFlow].IsNull() ? "" : options[kFlow].ToString());
    const auto& position = batch.position(key);
    auto rows = std::make_shared<FileSet>(*use.snapshot->rows);
    types = column_types(rows->schema);
    names = column_names(rows->schema);
    if (batch.purpose() == StreamBatch::Purpose::Audit && !position.is_null()) audit(context, use, position, batch);
    if (batch.purpose() != StreamBatch::Purpose::Read) return scan_data(std::move(rows), nullptr);

    Json next = position;
    next["read"] = moment_of(*use.object, *use.snapshot);
    if (!position.is_null()) {
        auto [files, change_commit] = rows_since(context, use, position.at("read"));
        if (change_commit && (options[kSkip].IsNull() || !options[kSkip].GetValue<bool>())) {
            fail(duckdb::ExceptionType::INVALID_INPUT,
                 "version {} of {} updated or deleted rows, and a stream takes only appends; pass over such commits "
                 "with "
                 "skipChangeCommits ({} := true), or use a materialized view",
                 *change_commit, use.object->name.text(), kSkip);
        }
        if (change_commit) next["skipped"] = true;
        rows->files = std::move(files);
    }
    batch.move_to(key, std::move(next));
    return scan_data(std::move(rows), nullptr);
}

}  // namespace

void register_table_stream(duckdb::DatabaseInstance& database) {
    auto function = scan_function();
    function.name = "stream";
    function.arguments = {LogicalType::VARCHAR};
    function.named_parameters = {{kFlow, LogicalType::VARCHAR}, {kSkip, LogicalType::BOOLEAN}};
    function.bind = bind_stream;
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(function);
}

}  // namespace upwell
