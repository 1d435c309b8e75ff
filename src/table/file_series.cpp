#include "table/file_series.hpp"

#include <duckdb/common/types/column/column_data_collection.hpp>

#include "base/text.hpp"
#include "table/parquet_output.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

Dictionaries dictionaries_for(const duckdb::ColumnDataCollection& rows) {
    duckdb::vector<duckdb::column_t> columns;
    for (duckdb::column_t column = 0; column < rows.ColumnCount(); ++column) {
        if (holds_floats(rows.Types()[column])) columns.push_back(column);
    }
    if (columns.empty()) return Dictionaries::Allowed;
    for (auto& chunk : rows.Chunks(columns)) {
        for (auto& values : chunk.data) {
            if (has_float_twins(values, chunk.size())) return Dictionaries::Forbidden;
        }
    }
    return Dictionaries::Allowed;
}

delta::BoundsByColumn indexed_columns(const FileTarget& target) {
    delta::BoundsByColumn bounds;
    for (duckdb::idx_t column = 0; column < std::min(target.schema.size(), target.indexed_columns); ++column) {
        if (!target.schema[column].type.IsNested()) bounds[column];
    }
    for (const auto column : target.cluster_columns) bounds[column];
    for (const auto column : target.partition_columns) bounds.erase(column);
    return bounds;
}

std::unique_ptr<FileWriter> create_file(const FileTarget& target, const std::string& path) {
    const auto location = target.folder->resolve_uri(path);
    target.new_files.add(location);
    return target.folder->host.store->create(location);
}

}  // namespace

bool fills_row_group(const duckdb::ColumnDataCollection& rows) {
    constexpr size_t kRowGroupBytes = size_t{64} << 20U;
    return rows.Count() + STANDARD_VECTOR_SIZE > kRowGroupRows || rows.AllocationSize() >= kRowGroupBytes;
}

struct FileSeries::OpenFile {
    OpenFile(const FileTarget& target, const delta::PartitionValues& partition, Dictionaries encoding)
        : facts{.path = target.new_path(partition), .position = target.position, .partition = partition},
          dictionaries(encoding),
          output(target.context, create_file(target, facts.path), target.schema, encoding),
          bounds(indexed_columns(target)) {}

    void write(RowBuffer group) {
        if (!bounds.empty()) {
            for (auto& chunk : group->Chunks()) {
                for (auto& [column, seen] : bounds) seen.include(chunk.data[column], chunk.size());
            }
        }
        output.write_row_group(*group);
        facts.rows += group->Count();
        all_rows = facts.rows == group->Count() && !fills_row_group(*group) ? std::move(group) : nullptr;
    }

    ParquetFile::Facts facts;
    Dictionaries dictionaries;
    ParquetOutput output;
    delta::BoundsByColumn bounds;
    // Null once they fill a row group.
    RowBuffer all_rows;
};

FileSeries::FileSeries(const FileTarget& target) : target_(target) {
    if (!target.cluster_columns.empty()) sorted_run_ = target.run_prefix() + unique_id().substr(0, 8);
}

FileSeries::~FileSeries() = default;

void FileSeries::write(RowBuffer group, const delta::PartitionValues& partition) {
    const auto dictionaries = dictionaries_for(*group);
    if (open_ && open_->facts.partition != partition) close_file();
    if (open_ && open_->dictionaries == Dictionaries::Allowed && dictionaries == Dictionaries::Forbidden) close_file();
    if (!open_) open_ = std::make_unique<OpenFile>(target_, partition, dictionaries);
    open_->write(std::move(group));
    // The smaller a clustered file, the narrower its bounds.
    const auto most_rows = sorted_run_.empty() ? kMaxFileRows : kRowGroupRows;
    if (open_->facts.rows + kRowGroupRows > most_rows || open_->output.bytes() >= kMaxFileBytes) close_file();
}

DataFiles FileSeries::finish() {
    if (open_) close_file();
    return std::exchange(files_, {});
}

void FileSeries::close_file() {
    const auto file = std::move(open_);
    auto& facts = file->facts;
    facts.seal = file->output.close();
    facts.bytes = file->output.bytes();
    facts.modified_ms = target_.folder->host.clock->now_ms();
    facts.statistics = delta::encode_statistics(facts.rows, target_.schema, file->bounds);
    facts.sorted_run = sorted_run_;
    RowsPtr rows;
    if (file->all_rows && target_.role != FileRole::Changes) {
        rows = std::make_shared<RowsInMemory>(stored_names(target_.schema), std::move(file->all_rows));
    }
    files_.push_back(
        std::make_shared<DataFile>(std::make_shared<ParquetFile>(target_.folder, std::move(facts), std::move(rows))));
}

}  // namespace upwell
