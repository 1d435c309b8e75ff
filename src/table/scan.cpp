#include "table/scan.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <ranges>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "table/file_reader.hpp"
#include "table/file_target.hpp"
#include "table/scan_tally.hpp"
#include "table/sealed_file.hpp"
#include "table/skipping.hpp"

namespace upwell {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::idx_t;

constexpr auto kFunctionName = "upwell_scan";

struct ScanData final : FunctionData {
    ScanData(FileSetPtr scanned, std::shared_ptr<duckdb::TableCatalogEntry> table)
        : rows(std::move(scanned)), entry(std::move(table)) {}

    duckdb::unique_ptr<FunctionData> Copy() const override { return scan_data(rows, entry); }
    bool Equals(const FunctionData& other) const override { return rows == other.Cast<ScanData>().rows; }
    bool SupportStatementCache() const override { return false; }

    FileSetPtr rows;
    std::shared_ptr<duckdb::TableCatalogEntry> entry;
    // By id. A filter above the scan would drop all their rows.
    std::set<uint64_t> needless_files;
};

const FileSet& rows_of(duckdb::optional_ptr<const FunctionData> data) { return *data->Cast<ScanData>().rows; }

struct ThreadScan final : duckdb::LocalTableFunctionState {
    std::shared_ptr<const FileReader> reader;
    // The next and the end.
    std::pair<size_t, size_t> own_parts;
    std::unique_ptr<ChunkStream> stream;
    idx_t batch = 0;
};

// Hands out the parts of the files, in order.
class SharedScan final : public duckdb::GlobalTableFunctionState {
public:
    SharedScan(ClientContext& context, const duckdb::TableFunctionInitInput& input)
        : rows_(input.bind_data->Cast<ScanData>().rows),
          request_{rows_->schema, input.column_ids, input.filters.get()},
          projection_(input.projection_ids),
          needless_files_(input.bind_data->Cast<ScanData>().needless_files) {
        const auto* finder = dynamic_cast<const RowFinder*>(input.bind_data->Cast<ScanData>().entry.get());
        if (const auto found = finder != nullptr ? finder->find(context, rows_, request_) : std::nullopt)
            read_only(*found);
    }

    // A second thread would cost a small scan more than it saves.
    idx_t MaxThreads() const override { return 1 + rows_->live_rows() / 65'536; }

    // False when all are taken.
    bool take_parts(ClientContext& context, ThreadScan& thread) {
        std::unique_lock lock(mutex_);
        while (!reader_ || next_part_ == reader_->parts()) {
            if (next_file_ == rows_->files.size()) return false;
            const auto file = next_file_++;
            reader_.reset();
            next_part_ = 0;
            if (needless_files_.contains(rows_->files[file]->id()) ||
                !may_match(context, request_, *rows_->files[file]))
                continue;
            ++files_read_;
            ScanTally::of(context).rows += rows_->files[file]->live_rows();
            if (rows_->files[file]->rows() > kRowGroupRows) {
                reader_ = open(context, file);
                continue;
            }
            // Opening a small file is most of reading it, so the other threads do not wait for that.
            thread.batch = batches_++;
            lock.unlock();
            thread.reader = open(context, file);
            thread.own_parts = {0, thread.reader->parts()};
            return true;
        }
        thread.reader = reader_;
        thread.batch = batches_++;
        thread.own_parts = {next_part_, next_part_ + 1};
        ++next_part_;
        return true;
    }

    void project(duckdb::DataChunk& chunk, duckdb::DataChunk& output) const {
        for (idx_t column = 0; column < output.ColumnCount(); ++column) {
            output.data[column].Reference(chunk.data[projection_.empty() ? column : projection_[column]]);
        }
        output.SetCardinality(chunk.size());
    }

    double percent_done() const {
        const std::scoped_lock lock(mutex_);
        if (rows_->files.empty()) return 100;
        const double unread = reader_ && reader_->parts() > 0
                                  ? 1 - static_cast<double>(next_part_) / static_cast<double>(reader_->parts())
                                  : 0;
        return 100 * (static_cast<double>(next_file_) - unread) / static_cast<double>(rows_->files.size());
    }

    std::string files_read() const {
        const std::scoped_lock lock(mutex_);
        return found_ids_ ? "none, by index" : fmt::format("{} of {}", files_read_, rows_->files.size());
    }

private:
    std::shared_ptr<const FileReader> open(ClientContext& context, size_t file) const {
        return std::make_shared<FileReader>(context, request_, *rows_->files[file],
                                            found_ids_ ? found_ids_->at(file) : file << kRowPositionBits);
    }

    void read_only(const std::vector<RowFinder::Row>& rows) {
        auto files = std::make_shared<FileSet>(rows_->id, rows_->schema);
        auto& ids = found_ids_.emplace();
        for (const auto& [id, values] : rows) {
            const auto folder = rows_->files.at(id >> kRowPositionBits)->parquet()->shared_folder();
            files->files.push_back(std::make_shared<DataFile>(
                std::make_shared<ParquetFile>(folder, ParquetFile::Facts{.rows = 1}, values)));
            ids.push_back(id);
        }
        rows_ = std::move(files);
    }

    // Each found row is a file of its own.
    FileSetPtr rows_;
    std::optional<std::vector<duckdb::row_t>> found_ids_;
    ReadRequest request_;
    std::vector<idx_t> projection_;
    std::set<uint64_t> needless_files_;

    mutable std::mutex mutex_;
    std::shared_ptr<const FileReader> reader_;
    size_t next_file_ = 0;
    size_t next_part_ = 0;
    size_t files_read_ = 0;
    idx_t batches_ = 0;
};

void scan(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
    auto& shared = input.global_state->Cast<SharedScan>();
    auto& thread = input.local_state->Cast<ThreadScan>();
    auto& [next_part, end_part] = thread.own_parts;
    while (thread.stream || next_part < end_part || shared.take_parts(context, thread)) {
        if (!thread.stream && next_part == end_part) continue;
        if (!thread.stream) thread.stream = thread.reader->read_part(next_part++);
        if (auto* chunk = thread.stream->next()) {
            shared.project(*chunk, output);
            return;
        }
        thread.stream.reset();
        throw_if_interrupted(context);
    }
}

// Keys are mostly dense, so the width of their range is a fair guess for the join order.
void guess_distinct_count(duckdb::BaseStatistics& statistics, uint64_t rows) {
    if (!statistics.GetType().IsIntegral() || !duckdb::NumericStats::HasMinMax(statistics)) return;
    const auto width = duckdb::NumericStats::Max(statistics).GetValue<double>() -
                       duckdb::NumericStats::Min(statistics).GetValue<double>() + 1;
    if (width >= 1 && width <= static_cast<double>(rows)) statistics.SetDistinctCount(static_cast<idx_t>(width));
}

duckdb::unique_ptr<duckdb::BaseStatistics> column_statistics(ClientContext& /*context*/, const FunctionData* data,
                                                             duckdb::column_t column) {
    const auto& rows = rows_of(data);
    if (duckdb::IsVirtualColumn(column) || rows.files.empty() || rows.schema[column].type.IsNested()) return nullptr;
    auto merged = rows.files.front()->parquet()->statistics(rows.schema, column).summary;
    for (const auto& file : rows.files | std::views::drop(1)) {
        merged.Merge(file->parquet()->statistics(rows.schema, column).summary);
    }
    guess_distinct_count(merged, rows.live_rows());
    const auto is_foreign = [](const DataFilePtr& file) { return file->parquet()->facts().foreign != nullptr; };
    if (std::ranges::none_of(rows.files, is_foreign)) return merged.ToUnique();
    // DuckDB would size its tables by these bounds, and another writer's are good only for skipping files.
    auto unknown = duckdb::BaseStatistics::CreateUnknown(merged.GetType());
    unknown.SetDistinctCount(merged.GetDistinctCount());
    return unknown.ToUnique();
}

// DuckDB copies and compares plans by serializing them. The bytes never leave the process, so a number stands for
// the rows, which the original plan keeps alive.
class SerializedRows {
public:
    static uint64_t remember(const FileSetPtr& rows) {
        auto& self = instance();
        const std::scoped_lock lock(self.mutex_);
        std::erase_if(self.rows_, [](const auto& entry) { return entry.second.expired(); });
        const auto number = std::bit_cast<uint64_t>(rows.get());
        self.rows_[number] = rows;
        return number;
    }

    static FileSetPtr recall(uint64_t number) {
        auto& self = instance();
        const std::scoped_lock lock(self.mutex_);
        auto rows = self.rows_[number].lock();
        ensure(rows != nullptr, "a serialized scan is read while its original lives");
        return rows;
    }

private:
    static SerializedRows& instance() {
        static SerializedRows self;
        return self;
    }

    std::mutex mutex_;
    std::map<uint64_t, std::weak_ptr<const FileSet>> rows_;
};

duckdb::virtual_column_map_t virtual_columns() {
    return {{duckdb::COLUMN_IDENTIFIER_ROW_ID, {"rowid", duckdb::LogicalType::ROW_TYPE}},
            {duckdb::COLUMN_IDENTIFIER_EMPTY, {"", duckdb::LogicalType::BOOLEAN}}};
}

void set_planning_callbacks(duckdb::TableFunction& function) {
    function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
    function.late_materialization = true;
    function.pushdown_expression = [](ClientContext&, const duckdb::LogicalGet&, duckdb::Expression&) { return true; };
    function.pushdown_complex_filter = [](ClientContext& context, duckdb::LogicalGet& get, FunctionData* data,
                                          duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions) {
        for (const auto& condition : conditions)
            data->Cast<ScanData>().needless_files.merge(files_failing(context, get, rows_of(data), *condition));
    };
    function.statistics = column_statistics;
    function.cardinality = [](ClientContext&, const FunctionData* data) {
        const auto rows = rows_of(data).live_rows();
        return duckdb::make_uniq<duckdb::NodeStatistics>(rows, rows);
    };
    function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData>) { return virtual_columns(); };
    function.get_row_id_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData>) {
        return duckdb::vector<duckdb::column_t>{duckdb::COLUMN_IDENTIFIER_ROW_ID};
    };
    function.get_bind_info = [](const duckdb::optional_ptr<FunctionData> data) {
        const auto& entry = data->Cast<ScanData>().entry;
        return entry ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
    };
    function.serialize = [](duckdb::Serializer& out, const duckdb::optional_ptr<FunctionData> data,
                            const duckdb::TableFunction&) {
        out.WriteProperty(100, "rows", SerializedRows::remember(data->Cast<ScanData>().rows));
    };
    function.deserialize = [](duckdb::Deserializer& in, duckdb::TableFunction&) {
        return scan_data(SerializedRows::recall(in.ReadProperty<uint64_t>(100, "rows")), nullptr);
    };
}

void set_reporting_callbacks(duckdb::TableFunction& function) {
    function.table_scan_progress = [](ClientContext&, const FunctionData*,
                                      const duckdb::GlobalTableFunctionState* state) {
        return state->Cast<SharedScan>().percent_done();
    };
    function.to_string = [](duckdb::TableFunctionToStringInput& input) {
        duckdb::InsertionOrderPreservingMap<std::string> lines;
        if (const auto& entry = input.bind_data->Cast<ScanData>().entry) lines["Table"] = entry->name;
        return lines;
    };
    function.dynamic_to_string = [](duckdb::TableFunctionDynamicToStringInput& input) {
        duckdb::InsertionOrderPreservingMap<std::string> lines;
        lines["Files Read"] = input.global_state->Cast<SharedScan>().files_read();
        return lines;
    };
}

}  // namespace

duckdb::TableFunction scan_function() {
    duckdb::TableFunction function(kFunctionName, {}, scan);
    function.bind = [](ClientContext&, duckdb::TableFunctionBindInput&, duckdb::vector<duckdb::LogicalType>&,
                       duckdb::vector<std::string>&) -> duckdb::unique_ptr<FunctionData> {
        fail(duckdb::ExceptionType::BINDER, "{} cannot be called; name a table instead", kFunctionName);
    };
    function.init_global = [](ClientContext& context, duckdb::TableFunctionInitInput& input) {
        return duckdb::make_uniq_base<duckdb::GlobalTableFunctionState, SharedScan>(context, input);
    };
    function.init_local = [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
                             duckdb::GlobalTableFunctionState*) {
        return duckdb::make_uniq_base<duckdb::LocalTableFunctionState, ThreadScan>();
    };
    function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
        return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadScan>().batch);
    };
    set_planning_callbacks(function);
    set_reporting_callbacks(function);
    return function;
}

duckdb::TableFunction time_travel_function() {
    auto function = scan_function();
    function.name = kTimeTravelFunction;
    return function;
}

duckdb::unique_ptr<FunctionData> scan_data(FileSetPtr rows, std::shared_ptr<duckdb::TableCatalogEntry> entry) {
    return duckdb::make_uniq<ScanData>(std::move(rows), std::move(entry));
}

void register_scan(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(scan_function());
    duckdb::ExtensionLoader(database, "upwell").RegisterFunction(time_travel_function());
    register_sealed_files(database);
}

duckdb::unique_ptr<duckdb::LogicalGet> scan_operator(ClientContext& /*context*/, FileSetPtr rows, idx_t table_index) {
    const auto& schema = rows->schema;
    auto get = duckdb::make_uniq<duckdb::LogicalGet>(table_index, scan_function(), scan_data(std::move(rows), nullptr),
                                                     column_types(schema), column_names(schema), virtual_columns());
    for (const auto column : every_position(schema.size())) get->AddColumnId(column);
    return get;
}

FileSetPtr scanned_rows(const duckdb::LogicalGet& scan) {
    return scan.function.name == kFunctionName ? scan.bind_data->Cast<ScanData>().rows : nullptr;
}

void read_file(ClientContext& context, const FileSet& set, const DataFile& file, const std::vector<idx_t>& columns,
               const std::function<void(duckdb::DataChunk&)>& consume) {
    const ReadRequest request{.schema = set.schema, .columns = columns, .deleted = DeletedRows::Include};
    FileReader(context, request, file).read_all(consume);
}

DataFilePtr only_rows(const DataFile& file, const RowBitmap& rows) {
    auto others = std::make_shared<RowBitmap>(rows);
    others->flip(0, file.rows());
    return std::make_shared<DataFile>(file.parquet(), std::nullopt, std::move(others));
}

void read_rows(ClientContext& context, const Schema& schema, const DataFile& file, const RowBitmap& rows,
               const std::function<void(duckdb::DataChunk&)>& consume) {
    const ReadRequest request{schema, every_position(schema.size())};
    FileReader(context, request, *only_rows(file, rows)).read_all(consume);
}

}  // namespace upwell
