// What read_files() and stream_files() are told. docs/ingestion.md explains each option.
#pragma once

#include <duckdb/function/scalar/strftime_format.hpp>

#include "stream/arguments.hpp"
#include "table/schema.hpp"

namespace upwell::files {

enum class Format : uint8_t { Csv, Json, Parquet };
// What becomes of a record, or of a part of one, that the columns cannot hold.
enum class Remedy : uint8_t { Rescue, Stop, Ignore };
enum class Subfolders : uint8_t { PartitionsAndOthers, PartitionsOnly, NoneIsPartition };

enum class Header : uint8_t { Present, Absent, Guess };

struct CsvOptions {
    Header header = Header::Present;
    bool is_by_position = false;
    // Empty if each file is to show its own.
    std::string separator;
    // Each is unused if it is zero.
    char quote = '"';
    char escape = 0;
    char comment = 0;
    std::string null_text;
    int64_t skipped_lines = 0;
    bool trims_start = false;
    bool trims_end = false;
};

// How numbers and times are written.
struct Spelling {
    std::optional<duckdb::StrpTimeFormat> date;
    std::optional<duckdb::StrpTimeFormat> timestamp;
    bool has_decimal_comma = false;
};

struct FileOptions {
    static void declare(duckdb::TableFunction& function);
    FileOptions(duckdb::ClientContext& context, const Arguments& arguments);

    Format format;
    std::string name_pattern;
    Subfolders subfolders = Subfolders::PartitionsAndOthers;
    // Unset for all that there are.
    std::optional<std::vector<std::string>> partition_columns;

    // Empty if it is to be inferred.
    Schema schema;
    Schema hints;
    bool infers_types;
    bool infers_partition_types;

    // Empty if there is none.
    std::string rescued_column;
    Remedy for_malformed;
    Remedy for_new_columns;

    std::string encoding;
    std::optional<bool> is_multiline;
    CsvOptions csv;
    Spelling spelling;
};

}  // namespace upwell::files
