#include "cache/segment.hpp"

#include <duckdb/execution/expression_executor.hpp>

#include "base/error.hpp"
#include "base/selection.hpp"
#include "base/sort_keys.hpp"
#include "base/tasks.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::idx_t;

constexpr uint64_t kRowsPerBucket = 4;
constexpr uint64_t kRowsPerSieveWord = 4;
// A larger sieve would miss the processor's cache as the buckets do.
constexpr uint64_t kMostSievedRows = uint64_t{1} << 19;
constexpr unsigned kReachLevelBits = 4;

// The indexed rows of one stretch of a file.
struct Batch {
    std::span<const RowRef> rows;
    DataChunk& keys;
    // The order and the reach, as far as the index has them. Flat.
    DataChunk& sort_keys;

    std::string_view sort_key(size_t which, size_t row) const { return SortKeys::bytes_at(sort_keys.data[which], row); }
};

// Evaluates any number of expressions, none included.
class Columns {
public:
    Columns(duckdb::ClientContext& context, std::vector<IndexDefinition::Expression> exprs) : executor_(context) {
        std::erase(exprs, nullptr);
        duckdb::vector<duckdb::LogicalType> types;
        for (const auto& expr : exprs) {
            executor_.AddExpression(*expr);
            types.push_back(expr->return_type);
        }
        if (!types.empty()) result_.Initialize(context, types);
    }

    DataChunk& of(DataChunk& input) {
        result_.Reset();
        if (result_.ColumnCount() > 0) executor_.Execute(input, result_);
        result_.SetCardinality(input);
        return result_;
    }

private:
    duckdb::ExpressionExecutor executor_;
    DataChunk result_;
};

void each_batch(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files, uint32_t file,
                const IndexDefinition& definition, const std::function<void(const Batch&)>& consume) {
    Columns keys(context, definition.keys);
    Columns sort_keys(context, {definition.order, definition.reach});
    std::optional<duckdb::ExpressionExecutor> only;
    if (definition.only) only.emplace(context, *definition.only);

    RowReader reader(context, cache, files, definition.columns);
    duckdb::SelectionVector passing(STANDARD_VECTOR_SIZE);
    std::vector<RowRef> rows;
    const auto count = files->files[file]->rows();
    for (uint64_t first = 0; first < count; first += STANDARD_VECTOR_SIZE) {
        throw_if_interrupted(context);
        rows.resize(std::min<uint64_t>(STANDARD_VECTOR_SIZE, count - first));
        for (uint32_t i = 0; i < rows.size(); i++) rows[i] = {file, static_cast<uint32_t>(first + i)};
        auto& chunk = reader.read(rows);
        if (const auto passed = only ? only->SelectExpression(chunk, passing) : rows.size(); passed < rows.size()) {
            put_in_order(passing, passed);
            for (idx_t i = 0; i < passed; i++) rows[i] = rows[passing.get_index(i)];
            rows.resize(passed);
            chunk.Slice(passing, passed);
        }
        if (rows.empty()) continue;
        auto& bytes = sort_keys.of(chunk);
        bytes.Flatten();
        consume({rows, keys.of(chunk), bytes});
    }
}

using ScanFile = std::function<void(uint32_t file, const std::function<void(const Batch&)>&)>;

// The indexed rows of one file.
struct CodedRows {
    std::vector<uint64_t> codes;
    std::vector<uint32_t> rows;
};

// Counts each bucket's rows, and returns how many rows share a bucket with one picked at random.
uint64_t count_rows(const std::vector<CodedRows>& files, const Buckets buckets, std::span<uint32_t> counts) {
    std::ranges::fill(counts, 0);
    uint64_t pairs = 0;
    uint64_t rows = 1;
    for (const auto& file : files) {
        for (const auto code : file.codes) pairs += counts[buckets.of(code)]++;
        rows += file.codes.size();
    }
    return 2 * pairs / rows;
}

Buckets choose_buckets(const std::vector<CodedRows>& files, std::span<uint32_t> counts) {
    constexpr uint64_t kFewKeysInBucket = 16;
    constexpr uint64_t kMostKeysInBucket = 1024;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (const auto& file : files) {
        if (file.codes.empty()) continue;
        const auto range = std::ranges::minmax(file.codes);
        least = std::min(least, range.min);
        most = std::max(most, range.max);
    }
    Buckets buckets{counts.size(), least, most - least};
    if (const auto keys_in_bucket = buckets.span / buckets.count; keys_in_bucket <= kMostKeysInBucket) {
        buckets.stretch = UINT64_MAX / (buckets.span + 1);
        if (count_rows(files, buckets, counts) <= 2 * kFewKeysInBucket || keys_in_bucket <= kFewKeysInBucket)
            return buckets;
        buckets.stretch = 0;
    }
    count_rows(files, buckets, counts);
    return buckets;
}

void add_hashed(duckdb::ClientContext& context, const std::vector<uint32_t>& starts, const ScanFile& scan,
                EntryContent& content) {
    std::vector<CodedRows> files(starts.size() - 1);
    run_tasks(context, files.size(), [&](size_t file) {
        auto& [codes, rows] = files[file];
        codes.reserve(starts[file + 1] - starts[file]);
        rows.reserve(codes.capacity());
        scan(file, [&](const Batch& batch) {
            codes.resize(codes.size() + batch.rows.size());
            code_keys(batch.keys, codes.data() + rows.size());
            for (const auto row : batch.rows) rows.push_back(starts[file] + row.row);
        });
    });
    uint64_t count = 0;
    for (const auto& file : files) count += file.rows.size();
    const auto bucket_count = count / kRowsPerBucket + 1;
    content.bytes.reserve((count + bucket_count) * sizeof(uint32_t) + (content.layout.size() + 16) * sizeof(uint64_t));
    const auto entries_offset = content.add_room(count * sizeof(uint32_t));
    const auto ends_offset = content.add_room((bucket_count + 2) * sizeof(uint32_t));

    // A counting sort. `ends` runs one place ahead while it holds where each bucket's next entry goes.
    auto* ends = content.at<uint32_t>(ends_offset);
    auto* entries = content.at<uint32_t>(entries_offset);
    const auto buckets = choose_buckets(files, {ends + 2, bucket_count});
    for (uint64_t bucket = 1; bucket < bucket_count + 2; bucket++) ends[bucket] += ends[bucket - 1];
    const auto tag_bits = Segment::tag_bits(starts.back());
    for (const auto& [codes, rows] : files) {
        for (size_t i = 0; i < codes.size(); i++)
            entries[ends[buckets.of(codes[i]) + 1]++] = rows[i] << tag_bits | Buckets::tag_of(codes[i], tag_bits);
    }
    content.layout.insert(content.layout.end(), {count, entries_offset, ends_offset, 0, buckets.count, buckets.least,
                                                 buckets.span, buckets.stretch});

    std::vector<uint64_t> sieve(count <= kMostSievedRows ? count / kRowsPerSieveWord + 1 : 0);
    for (size_t file = 0; file < files.size() && !sieve.empty(); file++) {
        for (const auto code : files[file].codes) {
            const auto hash = duckdb::MurmurHash64(code);
            sieve[Sieve::word_of(hash, sieve.size())] |= Sieve::bits_of(hash);
        }
    }
    content.layout.insert(content.layout.end(),
                          {content.add(sieve.data(), sieve.size() * sizeof(uint64_t)), sieve.size()});
}

// In their order. NULL is as the least 64-bit integer.
template <class Int>
void code_integers(DataChunk& keys, uint64_t* codes) {
    duckdb::UnifiedVectorFormat format;
    keys.data[0].ToUnifiedFormat(keys.size(), format);
    // A date or a timestamp is an integer too.
    const auto* values = reinterpret_cast<const Int*>(format.data);
    for (idx_t row = 0; row < keys.size(); row++) {
        const auto at = format.sel->get_index(row);
        codes[row] = format.validity.RowIsValid(at) ? static_cast<uint64_t>(values[at]) ^ uint64_t { 1 } << 63 : 0;
    }
}

void add_reaches(std::vector<Head> level, EntryContent& content) {
    while (!level.empty()) {
        content.layout.push_back(content.add(level.data(), level.size() * sizeof(Head)));
        std::vector<Head> above(level.size() == 1 ? 0 : ((level.size() - 1) >> kReachLevelBits) + 1);
        for (size_t i = 0; i < level.size() && !above.empty(); i++)
            above[i >> kReachLevelBits] = std::max(above[i >> kReachLevelBits], level[i]);
        level = std::move(above);
    }
}

void add_ordered(const std::vector<uint32_t>& starts, const ScanFile& scan, EntryContent& content) {
    struct Item {
        Head head{};
        uint64_t offset = 0;
        uint32_t size = 0;
        uint32_t row = 0;
    };
    std::vector<Item> items;
    std::string bytes;
    // By row.
    std::vector<Head> reaches;
    for (uint32_t file = 0; file + 1 < starts.size(); file++) {
        scan(file, [&](const Batch& batch) {
            const auto prefixes = key_prefixes(batch.keys);
            if (batch.sort_keys.ColumnCount() > 1) reaches.resize(starts.back());
            for (size_t i = 0; i < batch.rows.size(); i++) {
                if (duckdb::FlatVector::IsNull(batch.sort_keys.data[0], i)) continue;
                const auto offset = bytes.size();
                const auto key =
                    std::string_view(bytes.append(prefixes[i]).append(batch.sort_key(0, i))).substr(offset);
                items.push_back(
                    {head_of(key), offset, static_cast<uint32_t>(key.size()), starts[file] + batch.rows[i].row});
                if (!reaches.empty()) reaches[items.back().row] = head_of(batch.sort_key(1, i));
            }
        });
    }
    const auto bytes_of = [&](const Item& item) { return std::string_view(bytes).substr(item.offset, item.size); };
    std::ranges::sort(items, [&](const Item& a, const Item& b) {
        if (a.head[0] != b.head[0]) return a.head[0] < b.head[0];
        return a.head[1] != b.head[1] ? a.head[1] < b.head[1] : bytes_of(a) < bytes_of(b);
    });
    const auto entries_offset = content.add_room(items.size() * sizeof(uint32_t));
    const auto ends_offset = content.add_room((items.size() + 1) * sizeof(uint64_t));
    const auto bytes_offset = content.add_room(bytes.size());
    content.layout.insert(content.layout.end(),
                          {items.size(), entries_offset, ends_offset, bytes_offset, 0, 0, 0, 0, 0, 0});
    uint64_t end = 0;
    for (size_t i = 0; i < items.size(); i++) {
        content.at<uint32_t>(entries_offset)[i] = items[i].row;
        std::memcpy(content.at<char>(bytes_offset + end), bytes.data() + items[i].offset, items[i].size);
        content.at<uint64_t>(ends_offset)[i + 1] = end += items[i].size;
    }
    std::vector<Head> in_order;
    for (size_t i = 0; i < items.size() && !reaches.empty(); i++) in_order.push_back(reaches[items[i].row]);
    add_reaches(std::move(in_order), content);
}

}  // namespace

Segment::Segment(EntryPtr entry) : entry_(std::move(entry)) {
    LayoutReader layout(*entry_);
    for (auto files = layout.next(); files > 0; files--) {
        file_ids_.push_back(layout.next());
        starts_.push_back(layout.next());
    }
    for (auto* field : {&entries_, &entries_offset_, &ends_offset_, &bytes_offset_, &buckets_.count, &buckets_.least,
                        &buckets_.span, &buckets_.stretch})
        *field = layout.next();
    const auto sieve_offset = layout.next();
    const auto sieve_words = layout.next();
    sieve_.words = {entry_->read<uint64_t>(sieve_offset, sieve_words), sieve_words};
    while (!layout.at_end()) reach_offsets_.push_back(layout.next());

    tag_bits_ = tag_bits(starts_.back());
    stretch_bits_ = std::bit_width(starts_.back() / (8 * starts_.size()));
    for (uint64_t row = 0; row < starts_.back(); row += uint64_t{1} << stretch_bits_)
        first_files_.push_back(std::ranges::upper_bound(starts_, row) - starts_.begin() - 1);
}

uint64_t Segment::first_reaching(uint64_t at, uint64_t end, const Head& least) const {
    const auto falls_short = [&](size_t level) {
        const auto bits = level * kReachLevelBits;
        return level < reach_offsets_.size() && at >> bits << bits == at &&
               *entry_->read<Head>(reach_offsets_[level] + (at >> bits) * sizeof(Head), 1) < least;
    };
    while (at < end && falls_short(0)) {
        size_t level = 0;
        while (falls_short(level + 1)) level++;
        at += uint64_t{1} << level * kReachLevelBits;
    }
    return at;
}

Head head_of(std::string_view bytes) {
    Head head{};
    std::memcpy(head.data(), bytes.data(), std::min(bytes.size(), sizeof head));
    for (auto& word : head) word = __builtin_bswap64(word);
    return head;
}

EntryContent build_segment(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                           const IndexDefinition& definition) {
    EntryContent content{.layout = {files->files.size()}};
    std::vector<uint32_t> starts{0};
    for (const auto& file : files->files) {
        starts.push_back(starts.back() + file->rows());
        content.layout.insert(content.layout.end(), {file->id(), starts.back()});
    }
    const ScanFile scan = [&](uint32_t file, const auto& consume) {
        each_batch(context, cache, files, file, definition, consume);
    };
    if (definition.order) {
        add_ordered(starts, scan, content);
    } else {
        add_hashed(context, starts, scan, content);
    }
    return content;
}

void code_keys(DataChunk& keys, uint64_t* codes) {
    if (keys.ColumnCount() == 0) return void(std::fill_n(codes, keys.size(), 0));
    switch (keys.ColumnCount() == 1 ? keys.data[0].GetType().InternalType() : duckdb::PhysicalType::INVALID) {
        case duckdb::PhysicalType::INT16: return code_integers<int16_t>(keys, codes);
        case duckdb::PhysicalType::INT32: return code_integers<int32_t>(keys, codes);
        case duckdb::PhysicalType::INT64: return code_integers<int64_t>(keys, codes);
        default: break;
    }
    duckdb::Vector hashes(duckdb::LogicalType::HASH);
    keys.Hash(hashes);
    hashes.Flatten(keys.size());
    std::copy_n(duckdb::FlatVector::GetData<duckdb::hash_t>(hashes), keys.size(), codes);
}

std::vector<std::string> key_prefixes(DataChunk& keys) {
    const SortKeys encoded(keys);
    std::vector<std::string> prefixes;
    for (idx_t i = 0; i < keys.size(); i++) prefixes.emplace_back(encoded[i]);
    return prefixes;
}

}  // namespace upwell
