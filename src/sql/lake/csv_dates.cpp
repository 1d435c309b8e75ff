#include "sql/lake/csv_dates.hpp"

#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/execution/operator/scan/physical_table_scan.hpp>
#include <duckdb/function/table/read_csv.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

using duckdb::LogicalTypeId;

void check_column(const duckdb::CSVReaderOptions& options, const std::string& name, LogicalTypeId type) {
    const auto& formats = options.dialect_options.date_format;
    const auto format = formats.find(type == LogicalTypeId::TIMESTAMP_TZ ? LogicalTypeId::TIMESTAMP : type);
    if (format == formats.end() || format->second.IsSetByUser()) return;
    const auto& guess = format->second.GetValue().format_specifier;
    if (guess.empty() || guess.starts_with("%Y")) return;
    fail(duckdb::ExceptionType::INVALID_INPUT,
         "the dates for column {} do not start with the year, so the order of day and month would be a guess; add "
         "the option ({} {}) if that is right, or give the right format",
         quote_name(name), type == LogicalTypeId::DATE ? "DATEFORMAT" : "TIMESTAMPFORMAT", quote_value(guess));
}

}  // namespace

void refuse_guessed_dates(const duckdb::PhysicalOperator& copy_source) {
    for (const auto& child : copy_source.children) refuse_guessed_dates(child);
    if (copy_source.type != duckdb::PhysicalOperatorType::TABLE_SCAN) return;
    const auto& scan = copy_source.Cast<duckdb::PhysicalTableScan>();
    const auto* files = dynamic_cast<const duckdb::MultiFileBindData*>(scan.bind_data.get());
    const auto* csv = files == nullptr ? nullptr : dynamic_cast<const duckdb::ReadCSVData*>(files->bind_data.get());
    if (csv == nullptr) return;
    for (size_t column = 0; column < scan.names.size(); ++column) {
        check_column(csv->options, scan.names[column], scan.returned_types[column].id());
    }
}

}  // namespace upwell
