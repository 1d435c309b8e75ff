// One column of one file, laid out for reading any row at once. Private to this folder.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <duckdb/common/string_map_set.hpp>
#include <duckdb/common/types/string_heap.hpp>
#include <duckdb/common/types/vector.hpp>

#include "cache/entry.hpp"
#include "cache/row_reader.hpp"

namespace upwell {

class ColumnBuilder {
public:
    explicit ColumnBuilder(const duckdb::LogicalType& type);

    // The vector is flat, also within.
    void append(duckdb::Vector& vector, duckdb::idx_t first, duckdb::idx_t count);
    void write(EntryContent& content) const;

private:
    int64_t code_of(duckdb::string_t text);

    duckdb::PhysicalType type_;
    uint64_t rows_ = 0;
    // Empty until there is a NULL.
    std::vector<int64_t> nulls_;
    // A number's bits, a string's code or the end of a list.
    std::vector<int64_t> values_;
    // The upper half of a 128-bit number, or where each coded string starts and the last ends.
    std::vector<int64_t> extra_;
    std::string text_;
    boost::unordered_flat_map<duckdb::string_t, int64_t, duckdb::StringHash, duckdb::StringEquality> codes_;
    std::unique_ptr<duckdb::StringHeap> coded_;
    std::vector<ColumnBuilder> children_;
};

class CachedColumn {
public:
    CachedColumn(EntryPtr entry, LayoutReader& layout, const duckdb::LogicalType& type);

    // Each row's `file` is a position in `columns`. Strings in the vector point into the columns.
    static void read(std::span<const CachedColumn* const> columns, std::span<const RowRef> rows,
                     duckdb::Vector& vector);

private:
    static void read_strings(std::span<const CachedColumn* const> columns, std::span<const RowRef> rows,
                             duckdb::Vector& vector);
    static void read_child(std::span<const CachedColumn* const> columns, size_t child, std::span<const RowRef> rows,
                           duckdb::Vector& vector);

    EntryPtr entry_;
    PackedInts nulls_;
    PackedInts values_;
    PackedInts extra_;
    uint64_t text_offset_ = 0;
    std::vector<CachedColumn> children_;
};

}  // namespace upwell
