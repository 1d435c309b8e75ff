#include "stream/files/scan.hpp"

#include <atomic>
#include <duckdb/common/table_column.hpp>
#include <duckdb/execution/partition_info.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "stream/files/reader.hpp"
#include "stream/files/text_values.hpp"

namespace upwell::files {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Value;

Value metadata_of(const ListedFile& file) {
    const duckdb::timestamp_tz_t modified(duckdb::Timestamp::FromEpochMs(file.status.modified_ms));
    return Value::STRUCT({{"file_path", file.path},
                          {"file_name", file.path.substr(file.path.rfind('/') + 1)},
                          {"file_size", Value::BIGINT(static_cast<int64_t>(file.status.bytes))},
                          {"file_modification_time", Value::TIMESTAMPTZ(modified)}});
}

struct SharedScan final : duckdb::GlobalTableFunctionState {
    explicit SharedScan(const duckdb::TableFunctionInitInput& input)
        : scan(input.bind_data->Cast<FileScan>()), wanted(input.column_ids) {}
    idx_t MaxThreads() const override { return std::max<idx_t>(scan.files.size(), 1); }

    const FileScan& scan;
    duckdb::vector<duckdb::column_t> wanted;
    std::atomic<size_t> next_file = 0;
};

// Every column is read, whichever are wanted, so that a record is malformed for all queries or for none.
class OpenFile {
public:
    OpenFile(ClientContext& context, const FileScan& scan, const ListedFile& file)
        : context_(context),
          scan_(scan),
          reader_(open_reader({context, *scan.store, file, scan.options})),
          misfits_(scan.options, file.path),
          partition_(partition_values(file, scan.options)),
          metadata_(metadata_of(file)) {
        auto types = column_types(scan.columns);
        types.emplace_back(LogicalType::VARCHAR);
        rows_.Initialize(context, types);
    }

    // False at the end.
    bool read(const duckdb::vector<duckdb::column_t>& wanted, duckdb::DataChunk& output) {
        rows_.Reset();
        reader_->read(scan_.columns, rows_, misfits_);
        if (rows_.size() == 0) return false;
        for (const auto& [name, text] : partition_) {
            if (!text.empty()) fill_from_folder(name, text);
        }
        misfits_.finish_chunk(context_, rows_.data.back());
        for (size_t index = 0; index < wanted.size(); ++index) {
            if (wanted[index] == duckdb::VIRTUAL_COLUMN_START) output.data[index].Reference(metadata_);
            if (!duckdb::IsVirtualColumn(wanted[index])) output.data[index].Reference(rows_.data[wanted[index]]);
        }
        output.SetCardinality(rows_);
        return true;
    }

private:
    // A value in the file itself comes first.
    void fill_from_folder(const std::string& name, const std::string& text) {
        const auto column = find_column(scan_.columns, name);
        if (!column) {
            for (idx_t row = 0; row < rows_.size(); ++row) misfits_.new_column(row, name, text);
            return;
        }
        const auto [value, complaint] = convert_text(context_, {}, text, scan_.columns[*column].type);
        auto& target = rows_.data[*column];
        for (idx_t row = 0; row < rows_.size(); ++row) {
            if (!duckdb::FlatVector::IsNull(target, row)) continue;
            target.SetValue(row, value);
            if (!complaint.empty()) misfits_.bad_value(row, name, text, complaint);
        }
    }

    ClientContext& context_;
    const FileScan& scan_;
    std::unique_ptr<Reader> reader_;
    Misfits misfits_;
    std::vector<std::pair<std::string, std::string>> partition_;
    Value metadata_;
    duckdb::DataChunk rows_;
};

struct ThreadScan final : duckdb::LocalTableFunctionState {
    size_t index = 0;
    std::optional<OpenFile> file;
};

void produce(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
    auto& shared = input.global_state->Cast<SharedScan>();
    auto& own = input.local_state->Cast<ThreadScan>();
    while (!own.file || !own.file->read(shared.wanted, output)) {
        own.file.reset();
        const size_t index = shared.next_file++;
        if (index >= shared.scan.files.size()) return;
        own.index = index;
        own.file.emplace(context, shared.scan, shared.scan.files[index]);
    }
}

}  // namespace

void set_scan_callbacks(duckdb::TableFunction& function) {
    function.function = produce;
    function.projection_pushdown = true;
    function.init_global = [](ClientContext&, duckdb::TableFunctionInitInput& input) {
        return duckdb::make_uniq_base<duckdb::GlobalTableFunctionState, SharedScan>(input);
    };
    function.init_local = [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
                             duckdb::GlobalTableFunctionState*) {
        return duckdb::make_uniq_base<duckdb::LocalTableFunctionState, ThreadScan>();
    };
    function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
        return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadScan>().index);
    };
    function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<duckdb::FunctionData>) {
        return duckdb::virtual_column_map_t{{duckdb::VIRTUAL_COLUMN_START, {"_metadata", metadata_of({}).type()}},
                                            {duckdb::COLUMN_IDENTIFIER_EMPTY, {"", LogicalType::BOOLEAN}}};
    };
    function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
        constexpr uint64_t kUsualRecordBytes = 100;
        uint64_t bytes = 0;
        for (const auto& file : data->Cast<FileScan>().files) bytes += file.status.bytes;
        return duckdb::make_uniq<duckdb::NodeStatistics>(bytes / kUsualRecordBytes + 1);
    };
}

}  // namespace upwell::files
