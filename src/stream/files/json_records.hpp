// Splits JSON into records without parsing them, so that a malformed one costs no other.
#pragma once

#include "stream/files/text_file.hpp"

namespace upwell::files {

// A record is a line. In a file that is an array or is pretty-printed, it is an element or a value of any length.
class JsonRecords {
public:
    JsonRecords(FileStore& store, const ListedFile& file, const FileOptions& options);

    // Valid until the next call. Empty at the end.
    std::string_view next();
    // Of the last record's start.
    uint64_t line() const { return line_; }

private:
    // False at the end of the file.
    bool skip(std::string_view letters);
    std::string_view next_value();

    TextFile file_;
    bool is_by_line_ = true;
    bool is_in_array_ = false;
    uint64_t line_ = 0;
};

}  // namespace upwell::files
