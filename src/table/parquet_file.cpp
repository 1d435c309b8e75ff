#include "table/parquet_file.hpp"

#include <deque>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/column/column_data_collection.hpp>

#include "base/digest.hpp"
#include "base/location.hpp"
#include "base/tasks.hpp"
#include "table/delta/statistics.hpp"
#include "table/file_reader.hpp"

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
    const auto path = duckdb::StringUtil::URLDecode(uri);
    return is_absolute(uri) ? resolve_path(location, path) : resolve(path);
}

ParquetFile::ParquetFile(TableFolderPtr folder, Facts facts, RowsPtr rows)
    : folder_(std::move(folder)),
      facts_(std::move(facts)),
      path_id_(id_of(*folder_, facts_.path)),
      id_(facts_.foreign ? digest("variant", path_id_ ^ facts_.foreign->variant) : path_id_),
      is_uncounted_(facts_.foreign && facts_.foreign->is_uncounted),
      recent_rows_(rows) {
    if (!is_written()) {
        unwritten_rows_ = std::move(rows);
    } else if (rows) {
        keep_for_a_while(std::move(rows));
    }
}

uint64_t ParquetFile::id_of(const TableFolder& folder, const std::string& path) {
    const bool is_plain = path.find_first_of("%:") == std::string::npos && !path.starts_with('/');
    if (is_plain) return digest(path, digest(folder.table_id));
    auto name = path;
    // One that is no URI keeps its spelling.
    attempt([&] { name = folder.resolve_uri(path); });
    if (name.starts_with(folder.location + "/")) name.erase(0, folder.location.size() + 1);
    return digest(name, digest(folder.table_id));
}

std::string ParquetFile::location() const {
    if (!facts_.foreign || facts_.foreign->locations.empty()) return folder_->resolve_uri(facts_.path);
    const auto& locations = facts_.foreign->locations;
    if (locations.size() == 1) return locations.front();
    const std::scoped_lock lock(mutex_);
    for (const auto& each : locations) {
        if (found_location_.empty() && folder_->host.store->exists(each)) found_location_ = each;
    }
    return found_location_.empty() ? locations.front() : found_location_;
}

uint64_t ParquetFile::count_rows() const {
    const auto path = location();
    const std::scoped_lock lock(mutex_);
    if (!counted_rows_) counted_rows_ = count_parquet_rows(folder_->host, path);
    return *counted_rows_;
}

ColumnStatistics ParquetFile::statistics(const Schema& schema, duckdb::idx_t column) const {
    const auto& wanted = schema.at(column);
    if (const auto value = partition_value(wanted)) {
        auto summary = duckdb::BaseStatistics::FromConstant(*value);
        // Merging the statistics of several files would leave it at one.
        summary.SetDistinctCount(0);
        return {std::move(summary), *value, *value};
    }
    const auto summary_of = [&, count = rows()](const Column& described, std::optional<ColumnBounds> bounds) {
        if (bounds && facts_.foreign) bounds = widened(*bounds);
        return summarize(described.type, count, bounds);
    };
    if (facts_.foreign && facts_.foreign->bounds) return summary_of(wanted, facts_.foreign->bounds(wanted));
    const std::scoped_lock lock(mutex_);
    if (column >= statistics_.size() || statistics_[column].first != wanted.stored_name() ||
        statistics_[column].second.summary.GetType() != wanted.type) {
        statistics_.clear();
        for (const auto& bounds : delta::decode_statistics(facts_.statistics, schema)) {
            const auto& described = schema[statistics_.size()];
            statistics_.emplace_back(described.stored_name(), summary_of(described, bounds));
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
