#include "stream/files/options.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time_format.hpp"
#include "stream/files/column_list.hpp"

namespace upwell::files {
namespace {

constexpr auto kError = duckdb::ExceptionType::BINDER;

constexpr std::array kNames{"comment",
                            "dateFormat",
                            "decimalSeparator",
                            "delimiter",
                            "encoding",
                            "enforceSchema",
                            "escape",
                            "format",
                            "header",
                            "ignoreLeadingWhiteSpace",
                            "ignoreTrailingWhiteSpace",
                            "inferColumnTypes",
                            "inferPartitionTypes",
                            "inferSchema",
                            "mode",
                            "multiLine",
                            "nullValue",
                            "partitionColumns",
                            "pathGlobFilter",
                            "quote",
                            "recursiveFileLookup",
                            "rescuedDataColumn",
                            "schema",
                            "schemaEvolutionMode",
                            "schemaHints",
                            "sep",
                            "skipRows",
                            "timestampFormat"};

Format read_format(const Arguments& arguments) {
    const auto name = arguments.choice("format", {"csv", "json", "parquet"});
    if (!name) fail(kError, "say what the files are, with format := 'csv', 'json' or 'parquet'");
    return name == "csv" ? Format::Csv : name == "json" ? Format::Json : Format::Parquet;
}

char read_character(const Arguments& arguments, const std::string& name, char otherwise) {
    const auto given = arguments.text(name);
    if (!given) return otherwise;
    if (given->size() > 1) fail(kError, "the option {} takes one ASCII character, not {}", name, quote_value(*given));
    return given->empty() ? '\0' : given->front();
}

CsvOptions read_csv_options(const Arguments& arguments) {
    const auto separator = arguments.text("sep").value_or(arguments.text("delimiter").value_or(""));
    const auto said = arguments.choice("header", {"true", "false", "auto"}).value_or("true");
    const auto header = said == "true" ? Header::Present : said == "false" ? Header::Absent : Header::Guess;
    if (header == Header::Guess && !arguments.text("schema")) fail(kError, "header := 'auto' needs a schema");
    return {.header = header,
            .is_by_position = header != Header::Present || arguments.flag("enforceSchema").value_or(false),
            .separator = separator == "\\t" ? "\t" : separator,
            .quote = read_character(arguments, "quote", '"'),
            .escape = read_character(arguments, "escape", 0),
            .comment = read_character(arguments, "comment", 0),
            .null_text = arguments.text("nullValue").value_or(""),
            .skipped_lines = arguments.count("skipRows").value_or(0),
            .trims_start = arguments.flag("ignoreLeadingWhiteSpace").value_or(false),
            .trims_end = arguments.flag("ignoreTrailingWhiteSpace").value_or(false)};
}

std::optional<duckdb::StrpTimeFormat> read_time_format(const Arguments& arguments, const std::string& name) {
    const auto pattern = arguments.text(name);
    if (!pattern) return std::nullopt;
    auto codes = *pattern;
    if (codes.find('%') == std::string::npos) {
        // Reading takes an offset in any of Java's spellings.
        const size_t offset_start = codes.find_last_not_of("XxZ") + 1;
        codes = parse_format(codes.substr(0, offset_start)) + (offset_start < codes.size() ? "%z" : "");
    }
    duckdb::StrpTimeFormat format;
    if (const auto error = duckdb::StrTimeFormat::ParseFormatSpecifier(codes, format); !error.empty())
        fail(kError, "the {} {} is not a pattern: {}", name, quote_value(*pattern), error);
    return format;
}

Schema read_columns(duckdb::ClientContext& context, const Arguments& arguments, const std::string& name) {
    const auto text = arguments.text(name);
    return text ? parse_column_list(context, *text) : Schema();
}

}  // namespace

void FileOptions::declare(duckdb::TableFunction& function) { declare_arguments(function, kNames); }

FileOptions::FileOptions(duckdb::ClientContext& context, const Arguments& arguments)
    : format(read_format(arguments)),
      name_pattern(arguments.text("pathGlobFilter").value_or("*")),
      partition_columns(arguments.list("partitionColumns")),
      schema(read_columns(context, arguments, "schema")),
      hints(read_columns(context, arguments, "schemaHints")),
      infers_types(arguments.flag("inferColumnTypes").value_or(arguments.flag("inferSchema").value_or(true))),
      infers_partition_types(arguments.flag("inferPartitionTypes").value_or(infers_types)),
      encoding(arguments.text("encoding").value_or("UTF-8")),
      is_multiline(arguments.flag("multiLine")),
      csv(read_csv_options(arguments)),
      spelling{read_time_format(arguments, "dateFormat"), read_time_format(arguments, "timestampFormat"),
               arguments.choice("decimalSeparator", {".", ","}) == ","} {
    if (const auto is_recursive = arguments.flag("recursiveFileLookup"))
        subfolders = *is_recursive ? Subfolders::NoneIsPartition : Subfolders::PartitionsOnly;

    const auto mode = arguments.choice("mode", {"PERMISSIVE", "FAILFAST", "DROPMALFORMED"});
    if (mode == "DROPMALFORMED") {
        fail(kError,
             "the mode DROPMALFORMED would lose records without a trace; keep only the rows whose rescued data is "
             "NULL instead");
    }
    const auto evolution =
        arguments.choice("schemaEvolutionMode", {"rescue", "addNewColumns", "failOnNewColumns", "none"})
            .value_or("rescue");
    rescued_column = arguments.text("rescuedDataColumn").value_or(evolution == "none" ? "" : "_rescued_data");
    const auto rescue = rescued_column.empty() ? Remedy::Stop : Remedy::Rescue;
    for_malformed = mode == "FAILFAST" ? Remedy::Stop : rescue;
    if (evolution == "none" && rescued_column.empty()) {
        for_new_columns = Remedy::Ignore;
    } else {
        for_new_columns = evolution == "none" || evolution == "rescue" ? rescue : Remedy::Stop;
    }
}

}  // namespace upwell::files
