// What the columns cannot hold. It goes into the rescued-data column, or stops the run.
#pragma once

#include <duckdb/common/types/vector.hpp>

#include "base/json.hpp"
#include "stream/files/options.hpp"

namespace upwell::files {

// Of one file, a chunk at a time. Rows count from the start of the chunk.
class Misfits {
public:
    Misfits(const FileOptions& options, std::string path) : options_(options), path_(std::move(path)) {}

    // Where the chunk's next row starts in the file: its line, or for Parquet its number.
    void add_row(uint64_t place) { places_.push_back(place); }

    void malformed(duckdb::idx_t row, std::string_view record, std::string_view cause);
    // `complaint` continues a sentence about the value.
    void bad_value(duckdb::idx_t row, const std::string& column, std::string_view text, std::string_view complaint);
    void new_column(duckdb::idx_t row, const std::string& column, std::string_view text);

    // Fills the rescued-data column, adds to the counts of any streaming table, and starts the next chunk.
    void finish_chunk(duckdb::ClientContext& context, duckdb::Vector& rescued);

private:
    // Throws unless the remedy is to rescue.
    Json& entry(duckdb::idx_t row, Remedy remedy, std::string_view cause);
    std::string unit() const { return options_.format == Format::Parquet ? "row" : "line"; }

    const FileOptions& options_;
    std::string path_;
    std::vector<uint64_t> places_;
    std::map<duckdb::idx_t, Json> entries_;
    uint64_t ignored_values_ = 0;
};

[[noreturn]] void fail_at(const std::string& path, std::string_view unit, uint64_t place, std::string_view cause);

}  // namespace upwell::files
