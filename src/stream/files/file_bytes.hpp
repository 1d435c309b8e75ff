#pragma once

#include "stream/files/listing.hpp"

struct z_stream_s;

namespace upwell::files {

// A file's content from start to end, inflated if its name ends in .gz. Unlike DuckDB's reader of gzip, it notices a
// file that is cut short.
class FileBytes {
public:
    FileBytes(FileStore& store, const ListedFile& file);
    ~FileBytes();

    // Adds some to the string. False at the end.
    bool read(std::string& bytes);

private:
    bool read_stored(std::string& bytes);

    std::string path_;
    std::unique_ptr<FileSource> source_;
    uint64_t size_;
    uint64_t offset_ = 0;
    // Null if it is not compressed.
    std::unique_ptr<z_stream_s> gzip_;
    std::string compressed_;
    bool is_inside_member_ = false;
};

// A stream records the size that it listed, so it must read just that.
void require_listed_size(const ListedFile& file, uint64_t bytes);

}  // namespace upwell::files
