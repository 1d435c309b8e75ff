#include "table/file_sink.hpp"

#include <duckdb/common/type_visitor.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "table/delta/replay.hpp"
#include "table/delta/statistics.hpp"
#include "table/parquet_output.hpp"

namespace upwell {
namespace {

std::string new_path(FileRole role) {
    const auto name = fmt::format("part-{}.snappy.parquet", unique_id());
    return role == FileRole::State ? fmt::format("{}/{}", delta::kStateFolder, name) : name;
}

Dictionaries dictionaries_for(const duckdb::ColumnDataCollection& rows) {
    duckdb::vector<duckdb::column_t> columns;
    for (duckdb::column_t column = 0; column < rows.ColumnCount(); ++column) {
        if (duckdb::TypeVisitor::Contains(rows.Types()[column], [](const auto& type) { return type.IsFloating(); })) {
            columns.push_back(column);
        }
    }
    if (columns.empty()) return Dictionaries::Allowed;
    for (auto& chunk : rows.Chunks(columns)) {
        for (auto& values : chunk.data) {
            if (has_float_twins(values, chunk.size())) return Dictionaries::Forbidden;
        }
    }
    return Dictionaries::Allowed;
}

// Whether the rows are enough for a row group.
bool is_full(const duckdb::ColumnDataCollection& rows) {
    constexpr size_t kRowGroupBytes = size_t{64} << 20U;
    return rows.Count() + STANDARD_VECTOR_SIZE > kRowGroupRows || rows.AllocationSize() >= kRowGroupBytes;
}

}  // namespace

NewFiles::~NewFiles() {
    for (const auto& path : paths_) attempt([&] { store_->remove(path); });
}

void NewFiles::add(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    paths_.insert(path);
}

bool NewFiles::release(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return paths_.erase(path) > 0;
}

DataFilePtr unwritten_file(const FileTarget& target, RowBuffer rows) {
    ParquetFile::Facts facts{.path = new_path(target.role), .rows = rows->Count(), .position = target.position};
    return std::make_shared<DataFile>(std::make_shared<ParquetFile>(target.folder, std::move(facts), std::move(rows)));
}

struct FileSink::OpenFile {
    OpenFile(const FileTarget& target, std::string relative_path, Dictionaries encoding)
        : path(std::move(relative_path)),
          dictionaries(encoding),
          output(target.context, *target.folder->host.store, target.folder->resolve(path), target.schema, encoding),
          // Each commit that changes a state lists all its files, so their entries are kept short.
          bounds(target.role == FileRole::State ? 0 : std::min(target.schema.size(), delta::kColumnsWithStatistics)) {}

    void write(RowBuffer group) {
        if (!bounds.empty()) {
            for (auto& chunk : group->Chunks()) {
                for (size_t column = 0; column < bounds.size(); ++column) {
                    bounds[column].include(chunk.data[column], chunk.size());
                }
            }
        }
        output.write_row_group(*group);
        rows += group->Count();
        all_rows = rows == group->Count() && !is_full(*group) ? std::move(group) : nullptr;
    }

    std::string path;
    Dictionaries dictionaries;
    ParquetOutput output;
    std::vector<ColumnBounds> bounds;
    uint64_t rows = 0;
    // Null once they fill a row group.
    RowBuffer all_rows;
};

FileSink::FileSink(const FileTarget& target) : target_(target) {}

FileSink::~FileSink() = default;

void FileSink::append(duckdb::DataChunk& chunk) {
    if (chunk.size() == 0) return;
    if (!buffer_) {
        // Not the buffer manager's memory, because the rows may outlive the DuckDB instance.
        buffer_ = std::make_unique<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(),
                                                                 column_types(target_.schema));
    }
    ensure(std::ranges::equal(chunk.data, buffer_->Types(), {}, &duckdb::Vector::GetType),
           "appended rows have the schema's types");
    buffer_->Append(chunk);
    flush_if_full();
}

void FileSink::append(RowBuffer rows) {
    if (buffer_) {
        for (auto& chunk : rows->Chunks()) append(chunk);
        return;
    }
    buffer_ = std::move(rows);
    flush_if_full();
}

RowBuffer FileSink::take_unwritten() { return open_ || !files_.empty() ? nullptr : std::move(buffer_); }

DataFiles FileSink::finish() {
    if (buffer_) flush();
    if (open_) close_file();
    return std::exchange(files_, {});
}

void FileSink::flush_if_full() {
    if (is_full(*buffer_)) flush();
}

void FileSink::flush() {
    const auto dictionaries = dictionaries_for(*buffer_);
    if (open_ && open_->dictionaries == Dictionaries::Allowed && dictionaries == Dictionaries::Forbidden) close_file();
    if (!open_) {
        auto path = new_path(target_.role);
        target_.new_files.add(target_.folder->resolve(path));
        open_ = std::make_unique<OpenFile>(target_, std::move(path), dictionaries);
    }
    open_->write(std::move(buffer_));
    if (open_->rows + kRowGroupRows > kMaxFileRows || open_->output.bytes() >= kMaxFileBytes) close_file();
}

void FileSink::close_file() {
    const auto file = std::move(open_);
    file->output.close();
    ParquetFile::Facts facts{file->path,           file->rows,
                             file->output.bytes(), target_.folder->host.clock->now_ms(),
                             target_.position,     delta::encode_statistics(file->rows, target_.schema, file->bounds)};
    files_.push_back(std::make_shared<DataFile>(
        std::make_shared<ParquetFile>(target_.folder, std::move(facts), std::move(file->all_rows))));
}

}  // namespace upwell
