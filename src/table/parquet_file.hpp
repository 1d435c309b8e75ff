#pragma once

#include <duckdb/common/shared_ptr.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <mutex>

#include "base/host.hpp"
#include "table/schema.hpp"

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
};
using TableFolderPtr = std::shared_ptr<const TableFolder>;

using RowsPtr = std::shared_ptr<const duckdb::ColumnDataCollection>;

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
    };
    using Footer = duckdb::shared_ptr<duckdb::ParquetFileMetadataCache>;

    // `rows` may be null. A file that is not written keeps them, and any other while a bounded memory allows.
    ParquetFile(TableFolderPtr folder, Facts facts, RowsPtr rows = nullptr);

    static uint64_t id_of(const TableFolder& folder, const std::string& path);

    uint64_t id() const { return id_; }
    const TableFolder& folder() const { return *folder_; }
    const Facts& facts() const { return facts_; }
    std::string location() const;
    bool is_written() const { return facts_.bytes > 0; }

    // Null unless they are at hand.
    RowsPtr rows_in_memory() const { return recent_rows_.lock(); }
    // Bounds on a column's values. The schema is that of the file's set.
    duckdb::BaseStatistics statistics(const Schema& schema, duckdb::idx_t column) const;

    // Null until the file has been opened.
    Footer footer() const;
    void keep_footer(Footer footer) const;

private:
    TableFolderPtr folder_;
    Facts facts_;
    uint64_t id_;
    RowsPtr unwritten_rows_;
    std::weak_ptr<const duckdb::ColumnDataCollection> recent_rows_;

    mutable std::mutex mutex_;
    mutable std::vector<duckdb::BaseStatistics> statistics_;
    mutable Footer footer_;
};
using ParquetFilePtr = std::shared_ptr<const ParquetFile>;

}  // namespace upwell
