#pragma once

#include <atomic>

#include "table/delta/deletion_vector.hpp"
#include "table/parquet_file.hpp"

namespace upwell {

// A file, and which of its rows are deleted at one moment. Immutable, and so thread-safe.
class DataFile {
public:
    // `deleted` is null if the vector has not been read. The vector is absent if it has not been written.
    explicit DataFile(ParquetFilePtr parquet, std::optional<delta::VectorRef> vector = std::nullopt,
                      std::shared_ptr<const RowBitmap> deleted = nullptr);

    // Names the file's content for good: equal whichever rows are deleted, in every process, and never reused.
    uint64_t id() const { return parquet_->id(); }
    // Deleted ones included. Below 2^32.
    uint64_t rows() const { return parquet_->rows(); }
    uint64_t live_rows() const { return rows() - deleted_rows_; }
    uint64_t deleted_rows() const { return deleted_rows_; }
    // Read on first use.
    const RowBitmap& deleted() const;
    bool is_deleted(uint32_t row) const {
        const auto* bits = flat_.load(std::memory_order_acquire);
        return bits != nullptr ? (bits[row / 64] >> row % 64 & 1) != 0 : deleted_rows_ > 0 && search_deleted(row);
    }

    const ParquetFilePtr& parquet() const { return parquet_; }
    const std::optional<delta::VectorRef>& vector() const { return vector_; }
    bool has_unwritten_deletions() const { return deleted_rows_ > 0 && !vector_; }
    // Of two moments of one file. It reads no vector, so two that hold the same rows count as different.
    bool deletes_as(const DataFile& other) const;

private:
    bool search_deleted(uint32_t row) const;

    ParquetFilePtr parquet_;
    std::optional<delta::VectorRef> vector_;
    uint64_t deleted_rows_ = 0;

    mutable std::mutex mutex_;
    mutable std::shared_ptr<const RowBitmap> deleted_;
    // A bit for each row, made once the searches of the bitmap have cost as much.
    mutable std::vector<uint64_t> flat_words_;
    mutable std::atomic<const uint64_t*> flat_ = nullptr;
    mutable std::atomic<uint64_t> searches_ = 0;
};
using DataFilePtr = std::shared_ptr<const DataFile>;
using DataFiles = std::vector<DataFilePtr>;

uint64_t live_rows(const DataFiles& files);
uint64_t stored_bytes(const DataFiles& files);

}  // namespace upwell
