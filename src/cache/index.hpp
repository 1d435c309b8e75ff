// Indexes from a key, which is any deterministic expression, to rows.
//
// An index is made of segments, each over some immutable files, so it is never updated. Deleted rows are masked as it
// is read, and every snapshot uses whichever segments hold its files.
#pragma once

#include <duckdb/common/enums/order_type.hpp>
#include <duckdb/planner/expression.hpp>

#include "cache/row_reader.hpp"

namespace upwell {

class Segment;

// The first sixteen bytes of a sort key, as numbers that compare as they do.
using Head = std::array<uint64_t, 2>;

struct IndexDefinition {
    using Expression = std::shared_ptr<const duckdb::Expression>;

    // Tells these expressions from all others. They are over `columns`, and none raises an error.
    std::string identity;
    std::vector<duckdb::idx_t> columns;
    std::vector<Expression> keys;
    // A BLOB. With it the index is ordered, by the keys and then by this. Without, it is hashed.
    Expression order;
    // A BLOB, or null. An ordered index keeps the greatest for each stretch of rows.
    Expression reach;
    // If set, only rows that pass it are indexed.
    Expression only;
};

// The index of one file set. Immutable, and so thread-safe.
struct Index {
    struct Part {
        std::shared_ptr<const Segment> segment;
        // For each of the segment's files, its position in the set, or -1 if this part does not serve it.
        std::vector<int32_t> positions;
    };

    FileSetPtr files;
    std::vector<Part> parts;

    // Nothing if the segment's row is not live in the set.
    std::optional<RowRef> locate(const Part& part, uint32_t row) const;
};
using IndexPtr = std::shared_ptr<const Index>;

// Builds what is missing. The context has an open transaction.
IndexPtr open_index(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                    const IndexDefinition& definition);

// How many rows open_index() would have to index.
uint64_t unindexed_rows(Cache& cache, const FileSetPtr& files, const IndexDefinition& definition);

// Finds the live rows that may have each of some keys. A few of them will have other keys. For one thread.
class HashCursor {
public:
    explicit HashCursor(IndexPtr index) : index_(std::move(index)) {}

    void start(duckdb::DataChunk& keys);
    // False if next() would give nothing.
    bool may_find(duckdb::idx_t key) const { return first_runs_[key] != kNoRun; }
    // The next rows for one of the keys. Fewer than there is room for means that there are no more.
    size_t next(duckdb::idx_t key, std::span<RowRef> rows);

private:
    static constexpr uint32_t kNoRun = UINT32_MAX;

    // What is left of a key's bucket in one part.
    struct Run {
        uint32_t part = 0;
        uint32_t next = 0;
        uint32_t end = 0;
        uint32_t following = kNoRun;
    };

    void add_runs(uint32_t part);

    IndexPtr index_;
    // By key.
    std::vector<uint64_t> codes_;
    std::vector<uint64_t> hashes_;
    std::vector<uint32_t> first_runs_;
    std::vector<Run> runs_;
    // The keys that a part may have, and their buckets.
    std::vector<uint32_t> sought_;
    std::vector<uint32_t> buckets_;
};

// Finds the live rows that have a key, in order, between two bounds. For one thread.
class OrderedCursor {
public:
    // It is compared with as many bytes of the order as it has, so an empty, inclusive one lets everything through.
    struct Bound {
        std::string_view bytes;
        bool inclusive = true;
    };

    OrderedCursor(IndexPtr index, duckdb::OrderType direction) : index_(std::move(index)), direction_(direction) {}

    void start(duckdb::DataChunk& keys);
    // Going forwards, it passes over most rows whose reach is below the least, unless that is empty.
    void seek(duckdb::idx_t key, Bound lower, Bound upper, std::string_view least_reach);
    // Fewer rows than there is room for means that there are no more.
    size_t next(std::span<RowRef> rows);

private:
    struct Run {
        const Index::Part* part = nullptr;
        uint64_t first = 0;
        uint64_t end = 0;
        // The next live row, and its order.
        RowRef row;
        std::string_view bytes;
    };

    bool advance(Run& run) const;

    IndexPtr index_;
    duckdb::OrderType direction_;
    std::vector<std::string> prefixes_;
    std::vector<Run> runs_;
    std::optional<Head> least_reach_;
};

}  // namespace upwell
