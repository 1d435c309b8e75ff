// Each row adds its fingerprint, with its sign, to a bucket. Where the sum is zero, the bucket's rows cancel; where it
// is a multiple of one row's, only that many copies of that row are left. The order of the rows plays no part.
//
// Fingerprints have 64 bits and a random seed, so the odds of losing a changed row are those of a checksum's failing.
#include "refresh/rewritten_rows.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <duckdb/common/types/column/column_data_collection.hpp>
#include <random>

#include "base/digest.hpp"
#include "base/sort_keys.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"
#include "cache/cache.hpp"
#include "table/file_reader.hpp"
#include "table/scan.hpp"
#include "table/types.hpp"

namespace upwell {
namespace {

using duckdb::idx_t;

// Fewer are cancelled as quickly by the change plan. More would take too much memory, at eight bytes each.
constexpr uint64_t kFewestRows = 16'384;
constexpr uint64_t kMostRows = 48'000'000;
constexpr uint64_t kMostRowsLeft = 2'000'000;
// All are open at once.
constexpr int kMostFiles = 512;

// A few rows of a file are not worth reading all of it for.
bool is_most_of_file(const FileChange& change) { return 2 * change.rows.cardinality() > change.file->rows(); }

// MurmurHash3's finalizer, which loses no bit.
uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 33U) * 0xFF51AFD7ED558CCDU;
    bits = (bits ^ bits >> 33U) * 0xC4CEB9FE1A85EC53U;
    return bits ^ bits >> 33U;
}

template <class T, class Add>
void add_values(duckdb::Vector& values, std::span<uint64_t> prints, const Add& add) {
    // For a NULL, in a way that no value's bits can imitate.
    constexpr uint64_t kOdd = 0x9E3779B97F4A7C15U;
    duckdb::UnifiedVectorFormat format;
    values.ToUnifiedFormat(prints.size(), format);
    const auto* data = reinterpret_cast<const T*>(format.data);
    for (idx_t row = 0; row < prints.size(); ++row) {
        const auto at = format.sel->get_index(row);
        prints[row] =
            format.validity.RowIsValid(at) ? add(prints[row], data[at]) : mix(std::rotl(prints[row], 17) * kOdd);
    }
}

// By their bits, since DuckDB's own hash takes -0.0 for 0.0.
void add_column(duckdb::DataChunk& rows, idx_t column, std::span<uint64_t> prints) {
    using Pair = std::array<uint64_t, 2>;
    const auto add_word = [](uint64_t print, uint64_t word) { return mix(print ^ word); };
    const auto add_pair = [](uint64_t print, const Pair& words) { return mix(mix(print ^ words[0]) ^ words[1]); };
    auto& values = rows.data[column];
    if (values.GetType().IsNested()) {
        const SortKeys keys(rows, {&column, 1});
        for (idx_t row = 0; row < prints.size(); ++row) prints[row] = digest(keys[row], prints[row]);
        return;
    }
    if (values.GetType().InternalType() == duckdb::PhysicalType::VARCHAR) {
        // A short string is padded with zeros.
        return add_values<duckdb::string_t>(values, prints, [&](uint64_t print, const duckdb::string_t& text) {
            return text.IsInlined() ? add_pair(print, std::bit_cast<Pair>(text))
                                    : digest({text.GetData(), text.GetSize()}, print);
        });
    }
    switch (duckdb::GetTypeIdSize(values.GetType().InternalType())) {
        case 1: return add_values<uint8_t>(values, prints, add_word);
        case 2: return add_values<uint16_t>(values, prints, add_word);
        case 4: return add_values<uint32_t>(values, prints, add_word);
        case 8: return add_values<uint64_t>(values, prints, add_word);
        default: return add_values<Pair>(values, prints, add_pair);
    }
}

class Buckets {
public:
    explicit Buckets(uint64_t rows) : buckets_(std::bit_floor(rows / 16)) {}

    void add(uint64_t print, int weight) {
        auto& bucket = of(print);
        bucket.sum += print * weight;
        bucket.count += weight;
    }

    // Once all have been added, and once for each. Thread-safe.
    bool is_left(uint64_t print, int weight) {
        auto& bucket = of(print);
        if (bucket.sum != print * bucket.count) return bucket.sum != 0;
        const std::atomic_ref taken(bucket.taken);
        const auto copies = bucket.count * weight;
        return taken.load(std::memory_order_relaxed) < copies && taken.fetch_add(1, std::memory_order_relaxed) < copies;
    }

private:
    struct Bucket {
        uint64_t sum = 0;
        int32_t count = 0;
        int32_t taken = 0;
    };

    Bucket& of(uint64_t print) { return buckets_[print & (buckets_.size() - 1)]; }

    std::vector<Bucket> buckets_;
};

class Sifting {
public:
    Sifting(duckdb::ClientContext& context, const Schema& schema, const Positions& columns,
            const std::vector<FileChange>& changes)
        : context_(context), request_{schema, columns}, changes_(changes) {
        for (const auto column : columns) used_.push_back(schema[column]);
        for (const auto& change : changes) {
            const auto& reader =
                readers_.emplace_back(context, request_, *files_.emplace_back(only_rows(*change.file, change.rows)));
            for (size_t part = 0; part < reader.parts(); ++part) parts_.push_back({&change, &reader, part});
        }
    }

    std::vector<FileChange> run(uint64_t rows) {
        std::random_device entropy;
        const uint64_t seed = uint64_t{entropy()} << 32U | entropy();
        Buckets buckets(rows);
        std::mutex mutex;
        each_part([&](Part& part) {
            take_fingerprints(part, seed);
            const std::scoped_lock lock(mutex);
            for (const int weight = part.change->weight; const auto print : part.prints) buckets.add(print, weight);
        });
        std::atomic<uint64_t> left = 0;
        each_part([&](Part& part) {
            for (size_t row = 0; row < part.prints.size(); ++row) {
                if (buckets.is_left(part.prints[row], part.change->weight)) part.left.push_back(row);
            }
            left += part.left.size();
            part.prints = {};
        });
        if (left > std::min(rows / 2, kMostRowsLeft)) return changes_;
        each_part([&](Part& part) { read_left_rows(part); });
        std::vector<FileChange> result;
        for (auto& part : parts_) std::ranges::move(part.result, std::back_inserter(result));
        return result;
    }

private:
    struct Part {
        const FileChange* change = nullptr;
        const FileReader* reader = nullptr;
        size_t number = 0;
        std::vector<uint64_t> prints;
        // Places among those.
        std::vector<uint32_t> left;
        std::vector<FileChange> result;
    };

    void each_part(const std::function<void(Part&)>& work) {
        run_tasks(context_, parts_.size(), [&](size_t at) { work(parts_[at]); });
    }

    void take_fingerprints(Part& part, uint64_t seed) const {
        const auto stream = part.reader->read_part(part.number);
        part.prints.reserve(part.reader->rows_in(part.number));
        while (auto* chunk = stream->next()) {
            throw_if_interrupted(context_);
            part.prints.resize(part.prints.size() + chunk->size(), seed);
            for (idx_t column = 0; column < used_.size(); ++column)
                add_column(*chunk, column, std::span(part.prints).last(chunk->size()));
        }
    }

    // Into files that are too small for the cache to write down.
    void read_left_rows(Part& part) const {
        if (part.left.empty()) return;
        const auto stream = part.reader->read_part(part.number);
        std::shared_ptr<duckdb::ColumnDataCollection> rows;
        auto next = part.left.begin();
        for (uint64_t first = 0; next != part.left.end();) {
            auto& chunk = *stream->next();
            duckdb::SelectionVector selection(chunk.size());
            idx_t count = 0;
            for (; next != part.left.end() && *next < first + chunk.size(); ++next)
                selection.set_index(count++, *next - first);
            first += chunk.size();
            if (count == 0) continue;
            if (!rows)
                rows = std::make_shared<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(),
                                                                      chunk.GetTypes());
            duckdb::DataChunk chosen;
            chosen.InitializeEmpty(chunk.GetTypes());
            chosen.Slice(chunk, selection, count);
            rows->Append(chosen);
            if (next == part.left.end() || rows->Count() + STANDARD_VECTOR_SIZE >= Cache::kFewestRowsOnDisk)
                part.result.push_back(change_of(*part.change, std::exchange(rows, nullptr)));
        }
    }

    FileChange change_of(const FileChange& origin, const std::shared_ptr<duckdb::ColumnDataCollection>& rows) const {
        const auto file = std::make_shared<ParquetFile>(origin.file->parquet()->shared_folder(),
                                                        ParquetFile::Facts{unique_id(), rows->Count()},
                                                        std::make_shared<RowsInMemory>(stored_names(used_), rows));
        FileChange change{std::make_shared<DataFile>(file), {}, origin.weight};
        change.rows.addRange(0, rows->Count());
        return change;
    }

    duckdb::ClientContext& context_;
    ReadRequest request_;
    const std::vector<FileChange>& changes_;
    Schema used_;
    DataFiles files_;
    std::deque<FileReader> readers_;
    std::vector<Part> parts_;
};

}  // namespace

uint64_t rows_to_sift(const std::vector<FileChange>& changes) {
    std::array<uint64_t, 2> by_sign{};
    for (const auto& change : changes) {
        if (is_most_of_file(change)) by_sign.at(change.weight > 0 ? 1 : 0) += change.rows.cardinality();
    }
    const auto pairs = std::ranges::min(by_sign);
    const auto all = by_sign[0] + by_sign[1];
    const auto files = std::ranges::count_if(changes, is_most_of_file);
    return pairs >= kFewestRows && 4 * pairs >= all && all <= kMostRows && files <= kMostFiles ? all : 0;
}

std::vector<FileChange> without_rewritten_rows(duckdb::ClientContext& context, const Schema& schema,
                                               const Positions& columns, const std::vector<FileChange>& changes) {
    // A sort key takes -0.0 for 0.0.
    const auto hides_bits = [&](idx_t column) {
        return schema[column].type.IsNested() && holds_floats(schema[column].type);
    };
    const auto rows = rows_to_sift(changes);
    if (rows == 0 || std::ranges::any_of(columns, hides_bits)) return changes;
    std::vector<FileChange> whole;
    std::vector<FileChange> left;
    std::ranges::partition_copy(changes, std::back_inserter(whole), std::back_inserter(left), is_most_of_file);
    std::ranges::move(Sifting(context, schema, columns.empty() ? Positions{0} : columns, whole).run(rows),
                      std::back_inserter(left));
    return left;
}

}  // namespace upwell
