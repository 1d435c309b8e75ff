#pragma once

#include <duckdb/common/shared_ptr.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <functional>
#include <mutex>

#include "base/host.hpp"
#include "table/delta/partition.hpp"
#include "table/delta/statistics.hpp"
#include "table/file_statistics.hpp"
#include "table/schema.hpp"
#include "table/seal.hpp"

namespace duckdb {
class ColumnDataCollection;
class ParquetFileMetadataCache;
}  // namespace duckdb

namespace upwell {

// Where a table's files are.
struct TableFolder {
    Host host;
    std::string location;
    std::string table_id;

    std::string resolve(const std::string& relative_path) const { return location + "/" + relative_path; }
    // Of a path as the log has it.
    std::string resolve_uri(const std::string& uri) const;
};
using TableFolderPtr = std::shared_ptr<const TableFolder>;

struct RowsInMemory {
    // Stored ones, since the table's columns may change while the rows are kept.
    std::vector<std::string> names;
    std::shared_ptr<const duckdb::ColumnDataCollection> rows;
};
using RowsPtr = std::shared_ptr<const RowsInMemory>;

// What is particular to a file that another engine wrote.
struct ForeignFacts {
    // Tells it from another file that has had the same path.
    uint64_t variant = 0;
    // Its metadata does not count its rows.
    bool is_uncounted = false;
    // Absolute. Where writers spell a path in several ways, the file is at one of these. Empty if the path is a URI.
    std::vector<std::string> locations;
    // By id, if its fields are found by the names that they had when it was written.
    std::shared_ptr<const std::map<int32_t, std::string>> field_names;
    // Unset if its statistics are Delta's.
    std::function<std::optional<ColumnBounds>(const Column&)> bounds;
};

// One immutable file, whichever of its rows are deleted, and what has been learnt about it. Thread-safe.
class ParquetFile {
public:
    struct Facts {
        // As the log has it: a URI, relative to the table's folder.
        std::string path;
        uint64_t rows = 0;
        // Zero until the file is written.
        uint64_t bytes = 0;
        int64_t modified_ms = 0;
        // Orders the files of a table: the version that first held the file's first row.
        int64_t position = 0;
        // Delta's JSON.
        std::string statistics;
        // Empty until the file is written, when its rows may be of several partitions.
        delta::PartitionValues partition;
        // Absent if another engine wrote it.
        std::optional<Seal> seal;
        // The same for files whose rows were clustered together. Empty for any other.
        std::string sorted_run;
        // Null if Upwell wrote it.
        std::shared_ptr<const ForeignFacts> foreign;
    };
    using Footer = duckdb::shared_ptr<duckdb::ParquetFileMetadataCache>;

    // `rows` may be null. A file that is not written keeps them, and any other while a bounded memory allows.
    ParquetFile(TableFolderPtr folder, Facts facts, RowsPtr rows = nullptr);

    // The same for every spelling of a URI. It is the id of a file that Upwell wrote.
    static uint64_t id_of(const TableFolder& folder, const std::string& path);

    uint64_t id() const { return id_; }
    uint64_t path_id() const { return path_id_; }
    uint64_t rows() const { return is_uncounted_ ? count_rows() : facts_.rows; }
    const TableFolder& folder() const { return *folder_; }
    const TableFolderPtr& shared_folder() const { return folder_; }
    const Facts& facts() const { return facts_; }
    std::string location() const;
    bool is_written() const { return facts_.bytes > 0; }

    // Null unless they are at hand.
    RowsPtr rows_in_memory() const { return recent_rows_.lock(); }
    // Bounds on a column's values. The schema is that of the file's set.
    ColumnStatistics statistics(const Schema& schema, duckdb::idx_t column) const;
    // Nothing unless the file is of one partition of this column.
    std::optional<duckdb::Value> partition_value(const Column& column) const;

    // Null until the file has been opened.
    Footer footer() const;
    void keep_footer(Footer footer) const;

private:
    uint64_t count_rows() const;

    TableFolderPtr folder_;
    Facts facts_;
    uint64_t path_id_;
    uint64_t id_;
    bool is_uncounted_;
    RowsPtr unwritten_rows_;
    std::weak_ptr<const RowsInMemory> recent_rows_;

    mutable std::mutex mutex_;
    // Of the schema that was last asked about, with its stored names.
    mutable std::vector<std::pair<std::string, ColumnStatistics>> statistics_;
    mutable std::optional<uint64_t> counted_rows_;
    mutable std::string found_location_;
    mutable Footer footer_;
};
using ParquetFilePtr = std::shared_ptr<const ParquetFile>;

}  // namespace upwell
