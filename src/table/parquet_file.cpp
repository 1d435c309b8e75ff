#include "table/parquet_file.hpp"

#include <xxhash.h>

#include <deque>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/column/column_data_collection.hpp>

#include "table/delta/statistics.hpp"

namespace upwell {
namespace {

// Rows that were just written are about to be read again, by a refresh or by the next rewrite.
void keep_for_a_while(RowsPtr file) {
    constexpr size_t kBudgetBytes = size_t{64} << 20U;
    static std::mutex mutex;
    static std::deque<RowsPtr> kept;
    static size_t kept_bytes = 0;

    if (file->rows->AllocationSize() > kBudgetBytes / 4) return;
    const std::scoped_lock lock(mutex);
    kept_bytes += file->rows->AllocationSize();
    kept.push_back(std::move(file));
    for (; kept_bytes > kBudgetBytes; kept.pop_front()) kept_bytes -= kept.front()->rows->AllocationSize();
}

}  // namespace

std::string TableFolder::resolve_uri(const std::string& uri) const {
    return resolve(duckdb::StringUtil::URLDecode(uri));
}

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

std::string ParquetFile::location() const { return folder_->resolve_uri(facts_.path); }

delta::ColumnStatistics ParquetFile::statistics(const Schema& schema, duckdb::idx_t column) const {
    const auto& wanted = schema.at(column);
    if (const auto value = partition_value(wanted)) {
        auto summary = duckdb::BaseStatistics::FromConstant(*value);
        // Merging the statistics of several files would leave it at one.
        summary.SetDistinctCount(0);
        return {std::move(summary), *value, *value};
    }
    const std::scoped_lock lock(mutex_);
    if (column >= statistics_.size() || statistics_[column].first != wanted.stored_name() ||
        statistics_[column].second.summary.GetType() != wanted.type) {
        statistics_.clear();
        for (auto& decoded : delta::decode_statistics(facts_.statistics, schema)) {
            statistics_.emplace_back(schema[statistics_.size()].stored_name(), std::move(decoded));
        }
    }
    return statistics_[column].second.copy();
}

std::optional<duckdb::Value> ParquetFile::partition_value(const Column& column) const {
    const auto found = facts_.partition.find(column.stored_name());
    if (found == facts_.partition.end()) return std::nullopt;
    return delta::decode_partition_value(found->second, column, facts_.path);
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
