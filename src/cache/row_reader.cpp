#include "cache/row_reader.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/tasks.hpp"
#include "cache/column.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::idx_t;

std::vector<EntryContent> decode(duckdb::ClientContext& context, const FileSet& files, const DataFile& file,
                                 const std::vector<idx_t>& columns) {
    std::vector<ColumnBuilder> builders;
    builders.reserve(columns.size());
    for (const auto column : columns) builders.emplace_back(files.schema[column].type);
    uint64_t rows = 0;
    read_file(context, files, file, columns, [&](duckdb::DataChunk& chunk) {
        throw_if_interrupted(context);
        chunk.Flatten();
        for (size_t i = 0; i < builders.size(); i++) builders[i].append(chunk.data[i], 0, chunk.size());
        rows += chunk.size();
    });
    ensure(rows == file.rows(), "a file does not have the rows that the log says");
    std::vector<EntryContent> contents(builders.size());
    for (size_t i = 0; i < builders.size(); i++) builders[i].write(contents[i]);
    return contents;
}

}  // namespace

uint64_t column_key(const FileSet& files, idx_t column) {
    return digest(
        fmt::format("{} {} {}", files.id, files.schema[column].type.ToString(), files.schema[column].identity()));
}

RowReader::RowReader(duckdb::ClientContext& context, Cache& cache, FileSetPtr files, std::vector<idx_t> columns)
    : context_(context), cache_(cache), files_(std::move(files)), columns_(std::move(columns)) {
    duckdb::vector<duckdb::LogicalType> types;
    for (const auto column : columns_) {
        types.push_back(files_->schema.at(column).type);
        keys_.push_back(column_key(*files_, column));
        loaded_.emplace_back(files_->files.size());
    }
    if (!types.empty()) chunk_.Initialize(context, types);
}

void RowReader::load(uint32_t position) {
    const auto& file = *files_->files[position];
    const auto key_of = [&](size_t i) { return keys_[i] ^ file.id(); };
    const auto use = [&](size_t i, std::shared_ptr<void> column) {
        loaded_[i][position] = static_cast<const CachedColumn*>(column.get());
        held_.push_back(std::move(column));
    };
    const auto install = [&](size_t i, const EntryPtr& entry) {
        LayoutReader layout(*entry);
        const auto column = std::make_shared<CachedColumn>(entry, layout, files_->schema[columns_[i]].type);
        cache_.hold(key_of(i), column, entry->is_in_memory() ? entry->size() : 0);
        use(i, column);
    };

    const std::scoped_lock lock(cache_.maker_of(file.id()));
    std::vector<size_t> missing;
    std::vector<idx_t> to_decode;
    for (size_t i = 0; i < columns_.size(); i++) {
        if (auto column = cache_.held(key_of(i))) {
            use(i, std::move(column));
        } else if (const auto entry =
                       file.rows() >= Cache::kFewestRowsOnDisk ? cache_.open(keys_[i], file.id()) : nullptr) {
            install(i, entry);
        } else {
            missing.push_back(i);
            to_decode.push_back(columns_[i]);
        }
    }
    if (missing.empty()) return;
    auto contents = decode(context_, *files_, file, to_decode);
    for (size_t n = 0; n < missing.size(); n++) {
        install(missing[n], cache_.create(keys_[missing[n]], file.id(), std::move(contents[n]), file.rows()));
    }
}

duckdb::DataChunk& RowReader::read(std::span<const RowRef> rows) {
    chunk_.Reset();
    chunk_.SetCardinality(rows.size());
    if (columns_.empty()) return chunk_;
    for (const auto row : rows) {
        if (loaded_[0][row.file] == nullptr) load(row.file);
    }
    for (size_t i = 0; i < columns_.size(); i++) CachedColumn::read(loaded_[i], rows, chunk_.data[i]);
    return chunk_;
}

uint64_t undecoded_rows(Cache& cache, const FileSet& files, idx_t column) {
    const auto key = column_key(files, column);
    uint64_t rows = 0;
    for (const auto& file : files.files) {
        const bool may_be_on_disk = file->rows() >= Cache::kFewestRowsOnDisk;
        if (!cache.held(key ^ file->id()) && !(may_be_on_disk && cache.has(key, file->id()))) rows += file->rows();
    }
    return rows;
}

void load_columns(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                  const std::vector<idx_t>& columns) {
    if (columns.empty()) return;
    run_tasks(context, files->files.size(), [&](size_t file) { RowReader(context, cache, files, columns).load(file); });
}

}  // namespace upwell
