#include "table/parquet_file.hpp"

#include <xxhash.h>

#include <deque>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/column/column_data_collection.hpp>

#include "table/delta/statistics.hpp"

namespace upwell {
namespace {

// Rows that were just written are about to be read again, by a refresh or by the next rewrite.
void keep_for_a_while(RowsPtr rows) {
    constexpr size_t kBudgetBytes = size_t{64} << 20U;
    static std::mutex mutex;
    static std::deque<RowsPtr> kept;
    static size_t kept_bytes = 0;

    if (rows->AllocationSize() > kBudgetBytes / 4) return;
    const std::scoped_lock lock(mutex);
    kept_bytes += rows->AllocationSize();
    kept.push_back(std::move(rows));
    for (; kept_bytes > kBudgetBytes; kept.pop_front()) kept_bytes -= kept.front()->AllocationSize();
}

}  // namespace

ParquetFile::ParquetFile(TableFolderPtr folder, Facts facts, RowsPtr rows)
    : folder_(std::move(folder)), facts_(std::move(facts)), id_(id_of(*folder_, facts_.path)), recent_rows_(rows) {
    if (!is_written()) {
        unwritten_rows_ = std::move(rows);
    } else if (rows) {
        keep_for_a_while(std::move(rows));
    }
}

uint64_t ParquetFile::id_of(const TableFolder& folder, const std::string& path) {
    return XXH3_64bits_withSeed(path.data(), path.size(), XXH3_64bits(folder.table_id.data(), folder.table_id.size()));
}

std::string ParquetFile::location() const { return folder_->resolve(duckdb::StringUtil::URLDecode(facts_.path)); }

duckdb::BaseStatistics ParquetFile::statistics(const Schema& schema, duckdb::idx_t column) const {
    const std::scoped_lock lock(mutex_);
    if (statistics_.empty()) statistics_ = delta::decode_statistics(facts_.statistics, schema);
    return statistics_.at(column).Copy();
}

ParquetFile::Footer ParquetFile::footer() const {
    const std::scoped_lock lock(mutex_);
    return footer_;
}

void ParquetFile::keep_footer(Footer footer) const {
    const std::scoped_lock lock(mutex_);
    footer_ = std::move(footer);
}

}  // namespace upwell
