#include "stream/key_set.hpp"

#include "base/digest.hpp"
#include "table/scan.hpp"
#include "table/write.hpp"

namespace upwell {
namespace {

using duckdb::FlatVector;

Schema key_columns() { return {{"c0", duckdb::LogicalType::BLOB}, {"c1", duckdb::LogicalType::BIGINT}}; }

}  // namespace

KeySet::KeySet(duckdb::ClientContext& context, const Snapshot* table, const std::string& name, int64_t watermark_micros)
    : state_(digest_text(name)) {
    if (table == nullptr || !table->states.contains(state_)) return;
    const auto& stored = *table->states.at(state_);
    keys_.reserve(stored.live_rows());
    for (const auto& file : stored.files) {
        RowBitmap expired;
        uint32_t row = 0;
        read_file(context, stored, *file, {0, 1}, [&](duckdb::DataChunk& chunk) {
            chunk.Flatten();
            for (size_t at = 0; at < chunk.size(); ++at, ++row) {
                if (file->deleted().contains(row)) continue;
                if (FlatVector::GetData<int64_t>(chunk.data[1])[at] <= watermark_micros) {
                    expired.add(row);
                } else {
                    keys_.insert(FlatVector::GetData<duckdb::string_t>(chunk.data[0])[at].GetString());
                }
            }
        });
        if (!expired.isEmpty()) expired_.push_back({file, std::move(expired), -1});
    }
}

void KeySet::save(duckdb::ClientContext& context, TableWrite& write) const {
    if (added_.empty() && expired_.empty()) return;
    auto& edit = write.state(state_, key_columns());
    for (const auto& change : expired_) edit.remove(change.file, change.rows);
    const auto appender = edit.appender();
    duckdb::DataChunk chunk;
    chunk.Initialize(context, column_types(key_columns()));
    for (size_t first = 0; first < added_.size(); first += STANDARD_VECTOR_SIZE) {
        chunk.Reset();
        chunk.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, added_.size() - first));
        for (size_t at = 0; at < chunk.size(); ++at) {
            const auto& [key, expires_micros] = added_[first + at];
            FlatVector::GetData<duckdb::string_t>(chunk.data[0])[at] =
                duckdb::StringVector::AddStringOrBlob(chunk.data[0], key);
            FlatVector::GetData<int64_t>(chunk.data[1])[at] = expires_micros;
        }
        appender->append(chunk);
    }
    appender->finish();
}

}  // namespace upwell
