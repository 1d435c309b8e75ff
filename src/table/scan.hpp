// Reading a file set.
#pragma once

#include <duckdb/planner/operator/logical_get.hpp>
#include <functional>

#include "table/snapshot.hpp"

namespace upwell {

// DuckDB's scan of the live rows, with all columns selected and with projection, filter and file skipping pushdown.
duckdb::unique_ptr<duckdb::LogicalGet> scan_operator(duckdb::ClientContext& context, FileSetPtr rows,
                                                     duckdb::idx_t table_index);

struct ReadRequest;

// A table of DuckDB's catalog that is one of these may spare a scan its files.
class RowFinder {
public:
    struct Row {
        duckdb::row_t id = 0;
        // One row, with the requested columns.
        RowsPtr values;
    };

    virtual ~RowFinder() = default;
    // Live rows, among them all that pass the request's filters. Nothing if the files are to be scanned.
    virtual std::optional<std::vector<Row>> find(duckdb::ClientContext& context, const FileSetPtr& rows,
                                                 const ReadRequest& request) const = 0;
};

// The parts of such a scan, for a table in DuckDB's catalog. The entry may be null.
duckdb::TableFunction scan_function();
duckdb::unique_ptr<duckdb::FunctionData> scan_data(FileSetPtr rows, std::shared_ptr<duckdb::TableCatalogEntry> entry);

inline constexpr auto kTimeTravelFunction = "upwell_time_travel";
// The same for a version that the query names.
duckdb::TableFunction time_travel_function();

// A scan's `rowid` is the file's place in the set, above this many bits for the row's position in the file.
inline constexpr unsigned kRowPositionBits = 32;

// Lets the instance read a table's files, and its optimizer copy a scan.
void register_scan(duckdb::DatabaseInstance& database);

// What a scan reads, or null if it is some other table function or time travel.
FileSetPtr scanned_rows(const duckdb::LogicalGet& scan);

// Passes every row of the file, deleted ones too, in order, with the schema's types. Runs on the calling thread and
// starts no query; several threads may call it with one context, which has an open transaction.
void read_file(duckdb::ClientContext& context, const FileSet& set, const DataFile& file,
               const std::vector<duckdb::idx_t>& columns, const std::function<void(duckdb::DataChunk&)>& consume);

// The file with all other rows deleted.
DataFilePtr only_rows(const DataFile& file, const RowBitmap& rows);

// As read_file() for these rows alone, with all their columns.
void read_rows(duckdb::ClientContext& context, const Schema& schema, const DataFile& file, const RowBitmap& rows,
               const std::function<void(duckdb::DataChunk&)>& consume);

}  // namespace upwell
