// Splits CSV into records. DuckDB's reader can only drop a malformed one or stop at it, and tells no row's line.
#pragma once

#include "stream/files/text_file.hpp"

namespace upwell::files {

struct CsvRecord {
    uint64_t line = 0;
    std::string_view text;
    // Without their quotes.
    std::vector<std::string> fields;
    // If it is not empty, the record is one line and has no fields.
    std::string_view error;

    // Up to the last field that is not blank.
    size_t filled_fields() const;
};

class CsvRecords {
public:
    explicit CsvRecords(FileStore& store, const ListedFile& file, const FileOptions& options);

    // Valid until the next call. Null at the end. Blank rows and comments are passed over.
    const CsvRecord* next();

private:
    // Of the record at the start of the text, without its line's end. Nothing if a quote is still open at the end.
    std::optional<size_t> split(std::string_view text, std::string_view separator, CsvRecord& record) const;
    // From the opening quote to the place after the closing one.
    std::optional<size_t> unquote(std::string_view text, size_t at, std::string& field) const;
    bool is_comment(std::string_view text) const { return csv_.comment != 0 && text.starts_with(csv_.comment); }
    // How many fields each of the first records has with that separator.
    std::vector<size_t> sample_widths(std::string_view separator) const;
    std::string find_separator() const;

    const FileOptions& options_;
    const CsvOptions& csv_ = options_.csv;
    TextFile file_;
    std::string separator_;
    CsvRecord record_;
};

}  // namespace upwell::files
