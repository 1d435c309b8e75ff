// A file of a store as DuckDB's Parquet decoder opens it. No byte of a sealed one is decoded before it is tested.
#pragma once

#include <duckdb/common/open_file_info.hpp>
#include <duckdb/main/database.hpp>

#include "base/file_store.hpp"
#include "table/seal.hpp"

namespace upwell {

inline constexpr auto kSealedFileScheme = "upwell://";

// Thread-safe.
class SealedFile {
public:
    SealedFile(FileStore& store, std::string path, const std::optional<Seal>& seal);

    const std::string& path() const { return path_; }
    uint64_t size() const { return size_; }
    // For DuckDB to open while this object lives.
    duckdb::OpenFileInfo info() const;

    // The last block that one reader has read a part of.
    struct Block {
        uint64_t offset = 0;
        std::string bytes;
    };
    void read(uint64_t offset, std::span<char> bytes, Block& last) const;

private:
    // From the start of a block to the end of one.
    void read_blocks(uint64_t offset, std::span<char> bytes) const;

    std::string path_;
    std::unique_ptr<FileSource> source_;
    uint64_t size_;
    uint64_t body_bytes_;
    // Empty if there is no seal.
    std::string tail_;
};

// Lets the instance open what SealedFile::info() names.
void register_sealed_files(duckdb::DatabaseInstance& database);

}  // namespace upwell
