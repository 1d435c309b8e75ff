// Reads the files that a call was bound to, one on each thread.
#pragma once

#include "stream/files/listing.hpp"

namespace upwell::files {

struct FileScan final : duckdb::TableFunctionData {
    FileScan(FileStorePtr file_store, FileOptions file_options)
        : store(std::move(file_store)), options(std::move(file_options)) {}
    bool SupportStatementCache() const override { return false; }

    FileStorePtr store;
    FileOptions options;
    // Any rescued-data column follows them.
    Schema columns;
    std::vector<ListedFile> files;
};

// Gives the function all but its binding, which must make a FileScan.
void set_scan_callbacks(duckdb::TableFunction& function);

}  // namespace upwell::files
