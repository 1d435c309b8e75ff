#include "table/file_sink.hpp"

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/storage/buffer_manager.hpp>

#include "base/error.hpp"
#include "table/row_order.hpp"

namespace upwell {
namespace {

delta::PartitionValues partition_of_first_row(const FileTarget& target, const duckdb::DataChunk& rows) {
    delta::PartitionValues values;
    for (const auto position : target.partition_columns) {
        const auto& column = target.schema[position];
        values[column.stored_name()] = delta::encode_partition_value(rows.GetValue(position, 0), column);
    }
    return values;
}

}  // namespace

DataFilePtr unwritten_file(const FileTarget& target, RowBuffer rows) {
    ParquetFile::Facts facts{.path = target.new_path({}), .rows = rows->Count(), .position = target.position};
    auto kept = std::make_shared<RowsInMemory>(stored_names(target.schema), std::move(rows));
    return std::make_shared<DataFile>(std::make_shared<ParquetFile>(target.folder, std::move(facts), std::move(kept)));
}

FileSink::FileSink(const FileTarget& target) : target_(target), files_(target) {}
FileSink::~FileSink() = default;

void FileSink::append(duckdb::DataChunk& chunk) {
    if (chunk.size() == 0) return;
    ensure(std::ranges::equal(chunk.data, target_.schema, {}, &duckdb::Vector::GetType, &Column::type),
           "appended rows have the schema's types");
    if (unsorted_) return unsorted_->Append(chunk);
    buffer(chunk);
    flush_if_full();
}

void FileSink::append(RowBuffer rows) {
    if (buffer_ || unsorted_) {
        for (auto& chunk : rows->Chunks()) append(chunk);
        return;
    }
    buffer_ = std::move(rows);
    flush_if_full();
}

RowBuffer FileSink::take_unwritten() { return files_.is_empty() ? std::move(buffer_) : nullptr; }

DataFiles FileSink::finish() {
    if (target_.sorts_rows() && (buffer_ || unsorted_)) write_sorted();
    if (buffer_) files_.write(std::move(buffer_), {});
    return files_.finish();
}

void FileSink::buffer(duckdb::DataChunk& chunk) {
    if (!buffer_) {
        // Not the buffer manager's memory, because the rows may outlive the DuckDB instance.
        buffer_ = std::make_unique<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(),
                                                                 column_types(target_.schema));
    }
    buffer_->Append(chunk);
}

void FileSink::flush_if_full() {
    if (!fills_row_group(*buffer_)) return;
    if (!target_.sorts_rows()) return files_.write(std::move(buffer_), {});
    unsorted_ = std::make_unique<duckdb::ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(target_.context),
                                                               buffer_->Types());
    append(std::move(buffer_));
}

void FileSink::write_sorted() {
    delta::PartitionValues partition;
    const auto flush = [&] {
        if (buffer_) files_.write(std::move(buffer_), partition);
    };
    arrange_rows(target_.context, std::move(unsorted_ ? unsorted_ : buffer_), target_.partition_columns,
                 target_.cluster_columns, [&](duckdb::DataChunk& chunk) {
                     auto next = partition_of_first_row(target_, chunk);
                     if (next != partition) flush();
                     partition = std::move(next);
                     buffer(chunk);
                     if (fills_row_group(*buffer_)) flush();
                 });
    flush();
}

}  // namespace upwell
