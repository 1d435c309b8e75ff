#include "table/data_file.hpp"

#include "base/numbered_log.hpp"

namespace upwell {

DataFile::DataFile(ParquetFilePtr parquet, std::optional<delta::VectorRef> vector,
                   std::shared_ptr<const RowBitmap> deleted)
    : parquet_(std::move(parquet)), vector_(std::move(vector)), deleted_(std::move(deleted)) {
    if (deleted_) {
        deleted_rows_ = deleted_->cardinality();
    } else if (vector_) {
        deleted_rows_ = vector_->cardinality;
    }
    if (deleted_rows_ > 0 && deleted_rows_ > rows())
        fail_damaged(parquet_->location(), "the log deletes more rows than it has");
}

const RowBitmap& DataFile::deleted() const {
    static const RowBitmap none;
    if (deleted_rows_ == 0) return none;
    const std::scoped_lock lock(mutex_);
    if (!deleted_ && vector_) {
        const auto& folder = parquet_->folder();
        auto deleted = delta::read_vector(*folder.host.store, folder.location, *vector_);
        if (deleted.maximum() >= rows()) fail_damaged(parquet_->location(), "the log deletes a row that it lacks");
        deleted_ = std::make_shared<RowBitmap>(std::move(deleted));
    }
    return *deleted_;
}

bool DataFile::deletes_as(const DataFile& other) const {
    return this == &other || (vector_ == other.vector_ && (vector_ || deleted() == other.deleted()));
}

bool DataFile::search_deleted(uint32_t row) const {
    const auto& bitmap = deleted();
    if (searches_.fetch_add(1, std::memory_order_relaxed) == rows() / 2048 + deleted_rows_ / 32) {
        flat_words_.resize(rows() / 64 + 1);
        for (const auto each : bitmap) flat_words_[each / 64] |= uint64_t{1} << each % 64;
        flat_.store(flat_words_.data(), std::memory_order_release);
    }
    return bitmap.contains(row);
}

uint64_t live_rows(const DataFiles& files) {
    uint64_t rows = 0;
    for (const auto& file : files) rows += file->live_rows();
    return rows;
}

uint64_t stored_bytes(const DataFiles& files) {
    uint64_t bytes = 0;
    for (const auto& file : files) bytes += file->parquet()->facts().bytes;
    return bytes;
}

}  // namespace upwell
