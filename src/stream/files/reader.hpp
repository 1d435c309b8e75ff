// One file of any format as rows.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>

#include "stream/files/listing.hpp"
#include "stream/files/misfits.hpp"
#include "stream/files/shape.hpp"

namespace upwell::files {

// Either it is surveyed or it is read. It does not outlive what it was opened with.
class Reader {
public:
    virtual ~Reader() = default;

    // Shows the columns of its first records to the shape of a row, and returns how many it looked at.
    virtual uint64_t survey(Shape& row, uint64_t most_records) = 0;
    // Fills the first vectors of a fresh chunk, one for each column, and leaves them flat. No rows mean the end. The
    // columns are the same in every call.
    virtual void read(const Schema& columns, duckdb::DataChunk& chunk, Misfits& misfits) = 0;
};

struct ReaderInput {
    duckdb::ClientContext& context;
    FileStore& store;
    const ListedFile& file;
    const FileOptions& options;
};

std::unique_ptr<Reader> open_csv(const ReaderInput& input);
std::unique_ptr<Reader> open_json(const ReaderInput& input);
std::unique_ptr<Reader> open_parquet(const ReaderInput& input);

inline std::unique_ptr<Reader> open_reader(const ReaderInput& input) {
    const auto format = input.options.format;
    return format == Format::Csv ? open_csv(input) : format == Format::Json ? open_json(input) : open_parquet(input);
}

}  // namespace upwell::files
