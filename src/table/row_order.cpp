#include "table/row_order.hpp"

#include <random>

#include "base/sort_keys.hpp"
#include "table/sorter.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::idx_t;

// Interleaves the bits of each value's rank in a sample. Ranks spread evenly whatever the type and the skew.
class ZOrder {
public:
    ZOrder(const duckdb::ColumnDataCollection& rows, const Positions& columns)
        : columns_(columns), samples_(columns.size()), bits_(std::min<size_t>(kRankBits, 64 / columns.size())) {
        const idx_t stride = rows.Count() / kSampleRows + 1;
        std::minstd_rand random(stride);
        idx_t row = 0;
        for (auto& chunk : rows.Chunks(duckdb::vector<idx_t>(columns.begin(), columns.end()))) {
            duckdb::SelectionVector picked(chunk.size());
            idx_t count = 0;
            // In uneven steps, since values often repeat with a period.
            for (; row < chunk.size(); row += 1 + random() % (2 * stride - 1)) picked.set_index(count++, row);
            row -= chunk.size();
            if (count == 0) continue;
            chunk.Slice(picked, count);
            for (idx_t column = 0; column < columns.size(); ++column) {
                const SortKeys keys(chunk, std::array{column});
                for (idx_t at = 0; at < count; ++at) samples_[column].emplace_back(keys[at]);
            }
        }
        for (auto& sample : samples_) std::ranges::sort(sample);
    }

    std::vector<uint64_t> values(DataChunk& rows) const {
        std::vector<uint64_t> result(rows.size());
        for (size_t column = 0; column < columns_.size(); ++column) {
            const SortKeys keys(rows, std::array{columns_[column]});
            const auto& sample = samples_[column];
            for (idx_t row = 0; row < rows.size(); ++row) {
                const uint64_t below = std::lower_bound(sample.begin(), sample.end() - 1, keys[row]) - sample.begin();
                const uint64_t rank = (below << bits_) / sample.size();
                for (size_t bit = 0; bit < bits_; ++bit) {
                    result[row] |= (rank >> bit & 1U) << ((bit + 1) * columns_.size() - 1 - column);
                }
            }
        }
        return result;
    }

private:
    static constexpr size_t kRankBits = 12;
    static constexpr idx_t kSampleRows = idx_t{1} << kRankBits;

    const Positions& columns_;
    std::vector<std::vector<std::string>> samples_;
    size_t bits_;
};

void append_number(std::string& key, uint64_t number) {
    const auto bytes = std::bit_cast<std::array<char, sizeof number>>(__builtin_bswap64(number));
    key.append(bytes.begin(), bytes.end());
}

void split_by_partition(DataChunk& rows, const Positions& columns, const std::function<void(DataChunk&)>& consume) {
    const SortKeys partitions(rows, columns);
    for (idx_t first = 0, end = 0; first < rows.size(); first = end) {
        while (end < rows.size() && partitions[end] == partitions[first]) ++end;
        DataChunk part;
        for (auto& column : std::span(rows.data).first(rows.ColumnCount() - 1))
            part.data.emplace_back(column, first, end);
        part.SetCardinality(end - first);
        consume(part);
    }
}

}  // namespace

void arrange_rows(duckdb::ClientContext& context, std::unique_ptr<duckdb::ColumnDataCollection> rows,
                  const Positions& partition_columns, const Positions& cluster_columns,
                  const std::function<void(DataChunk&)>& consume) {
    auto plain_columns = partition_columns;
    std::optional<ZOrder> curve;
    if (cluster_columns.size() == 1) plain_columns.push_back(cluster_columns.front());
    if (cluster_columns.size() > 1) curve.emplace(*rows, cluster_columns);

    Sorter sorter(context, rows->Types());
    uint64_t number = 0;
    for (auto& chunk : rows->Chunks()) {
        const SortKeys keys(chunk, plain_columns);
        const auto places = curve ? curve->values(chunk) : std::vector<uint64_t>();
        sorter.add(chunk, [&](idx_t row, std::string& key) {
            key += keys[row];
            if (curve) append_number(key, places[row]);
            append_number(key, number++);
        });
    }
    rows.reset();
    sorter.finish([&](DataChunk& chunk) { split_by_partition(chunk, partition_columns, consume); });
}

}  // namespace upwell
