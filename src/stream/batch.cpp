#include "stream/batch.hpp"

#include <duckdb/main/client_context.hpp>
#include <duckdb/storage/statistics/numeric_stats.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/scan.hpp"
#include "table/write.hpp"

namespace upwell {
namespace {

RowBitmap rows_up_to(duckdb::ClientContext& context, const FileSet& set, const DataFile& file, size_t column,
                     int64_t micros) {
    using duckdb::NumericStats;
    RowBitmap rows;
    const auto& bounds = file.parquet()->statistics(set.schema, column).summary;
    if (!bounds.CanHaveNoNull() ||
        (NumericStats::HasMin(bounds) && NumericStats::Min(bounds).GetValueUnsafe<int64_t>() > micros))
        return rows;
    uint32_t row = 0;
    read_file(context, set, file, {column}, [&](duckdb::DataChunk& chunk) {
        chunk.Flatten();
        const auto* times = duckdb::FlatVector::GetData<int64_t>(chunk.data[0]);
        for (size_t at = 0; at < chunk.size(); ++at, ++row) {
            if (!duckdb::FlatVector::IsNull(chunk.data[0], at) && times[at] <= micros) rows.add(row);
        }
    });
    return rows - file.deleted();
}

}  // namespace

StreamBatch::StreamBatch(duckdb::ClientContext& context, Purpose purpose, SnapshotPtr table, const Json& stored)
    : context_(context),
      purpose_(purpose),
      table_(std::move(table)),
      positions_(stored.value("positions", Json::object())),
      watermark_(stored.value("watermark", Json())) {}

StreamBatch* StreamBatch::of(duckdb::ClientContext& context) {
    return context.registered_state->Get<StreamBatch>(kName).get();
}

StreamBatch& StreamBatch::of(duckdb::ClientContext& context, const std::string& function) {
    if (auto* batch = of(context)) return *batch;
    fail(duckdb::ExceptionType::BINDER, "{}() is only for the query of a streaming table", function);
}

const Json& StreamBatch::position(const std::string& key) const {
    static const Json none;
    const std::scoped_lock lock(mutex_);
    sources_.insert(key);
    return positions_.contains(key) ? positions_.at(key) : none;
}

void StreamBatch::move_to(const std::string& key, Json position) {
    const std::scoped_lock lock(mutex_);
    new_positions_[key] = std::move(position);
}

const Json& StreamBatch::plan(const std::string& key, const std::function<Json()>& make) {
    const std::scoped_lock lock(mutex_);
    if (!plans_.contains(key)) plans_.emplace(key, make());
    return plans_.at(key);
}

KeySet& StreamBatch::keys(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return key_sets_.try_emplace(name, context_, table_.get(), name, watermark_.micros()).first->second;
}

void StreamBatch::report_loss(std::string sentence) {
    const std::scoped_lock lock(mutex_);
    losses_.push_back(std::move(sentence));
}

void StreamBatch::count(const std::string& name, uint64_t rows) {
    const std::scoped_lock lock(mutex_);
    counts_[name] += rows;
}

DataFiles StreamBatch::take_closed_rows(const std::string& column) {
    if (purpose_ != Purpose::Read || !table_) return {};
    const std::scoped_lock lock(mutex_);
    const auto& set = *table_->rows;
    const auto position = existing_columns(set.schema, {column}, "stream_closed()").front();
    if (set.schema[position].type != duckdb::LogicalType::TIMESTAMP_TZ)
        fail(duckdb::ExceptionType::BINDER, "stream_closed() needs {} to be a TIMESTAMPTZ", quote_name(column));
    const auto [closed, is_new] = closed_.try_emplace(column);
    for (const auto& file : is_new ? set.files : DataFiles()) {
        auto rows = rows_up_to(context_, set, *file, position, watermark_.micros());
        if (!rows.isEmpty()) closed->second.push_back({file, std::move(rows), -1});
    }
    DataFiles files;
    for (const auto& change : closed->second) files.push_back(only_rows(*change.file, change.rows));
    return files;
}

bool StreamBatch::has_moved() const {
    for (const auto& [key, next] : new_positions_.items()) {
        if (next != position(key)) return true;
    }
    return false;
}

bool StreamBatch::has_left_source() const {
    for (const auto& [key, position] : positions_.items()) {
        if (!sources_.contains(key)) return true;
    }
    return false;
}

bool StreamBatch::reads_outside() const {
    return std::ranges::any_of(sources_, [](const std::string& key) { return !key.starts_with(kTableKeyPrefix); });
}

Json StreamBatch::finish(TableWrite& write) {
    for (const auto& [name, keys] : key_sets_) keys.save(context_, write);
    for (const auto& [column, changes] : closed_) {
        for (const auto& change : changes) write.rows().remove(change.file, change.rows);
    }
    // A source that has left the query may come back.
    auto positions = positions_;
    positions.update(new_positions_);
    return {{"positions", std::move(positions)}, {"watermark", watermark_.next()}};
}

uint64_t StreamBatch::removed_rows() const {
    uint64_t rows = 0;
    for (const auto& [column, changes] : closed_) {
        for (const auto& change : changes) rows += change.rows.cardinality();
    }
    return rows;
}

}  // namespace upwell
