#include "cache/column.hpp"

#include <bit>

#include "base/error.hpp"

namespace upwell {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::PhysicalType;
using duckdb::Vector;

// Past this many distinct strings, looking for repeats costs more than it saves.
constexpr size_t kMostCodes = 4096;

std::vector<duckdb::LogicalType> child_types(const duckdb::LogicalType& type) {
    if (type.InternalType() == PhysicalType::LIST) return {duckdb::ListType::GetChildType(type)};
    std::vector<duckdb::LogicalType> types;
    if (type.InternalType() != PhysicalType::STRUCT) return types;
    for (const auto& field : duckdb::StructType::GetChildTypes(type)) types.push_back(field.second);
    return types;
}

// Calls the function with an integer as wide as the type.
template <class Function>
void with_same_width(PhysicalType type, const Function& function) {
    switch (duckdb::GetTypeIdSize(type)) {
        case sizeof(int8_t): return function(int8_t{});
        case sizeof(int16_t): return function(int16_t{});
        case sizeof(int32_t): return function(int32_t{});
        case sizeof(int64_t): return function(int64_t{});
        default: raise_fault(Fault::Defect, "a column has a type that Delta lacks");
    }
}

// Spares most strings of a column with few distinct ones their hash. They outlive it.
class RecentCodes {
public:
    template <class Find>
    int64_t get(duckdb::string_t text, const Find& find) {
        constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;
        const auto words = std::bit_cast<std::array<uint64_t, 2>>(text);
        auto& slot = slots_[(words[0] + words[1]) * kSpread >> (64 - kBits)];
        if (slot.words != words) slot = {words, find()};
        return slot.code;
    }

private:
    static constexpr int kBits = 6;
    struct Slot {
        // No string is this long.
        std::array<uint64_t, 2> words{UINT64_MAX, 0};
        int64_t code = 0;
    };
    std::array<Slot, 1 << kBits> slots_;
};

}  // namespace

ColumnBuilder::ColumnBuilder(const duckdb::LogicalType& type) : type_(type.InternalType()) {
    for (const auto& child : child_types(type)) children_.emplace_back(child);
    if (type_ == PhysicalType::LIST) values_ = {0};
    if (type_ != PhysicalType::VARCHAR) return;
    extra_ = {0};
    coded_ = std::make_unique<duckdb::StringHeap>();
}

int64_t ColumnBuilder::code_of(duckdb::string_t text) {
    const auto code = static_cast<int64_t>(extra_.size()) - 1;
    if (codes_.size() < kMostCodes) {
        if (const auto known = codes_.find(text); known != codes_.end()) return known->second;
        codes_.emplace(text.IsInlined() ? text : coded_->AddBlob(text), code);
    }
    text_.append(text.GetData(), text.GetSize());
    extra_.push_back(static_cast<int64_t>(text_.size()));
    return code;
}

void ColumnBuilder::append(Vector& vector, idx_t first, idx_t count) {
    const auto& validity = FlatVector::Validity(vector);
    const auto end = first + count;
    for (idx_t row = first; row < end && !validity.AllValid(); row++) {
        if (validity.RowIsValid(row)) continue;
        nulls_.resize(rows_ + row - first);
        nulls_.push_back(1);
    }
    rows_ += count;
    if (!nulls_.empty()) nulls_.resize(rows_);

    // A NULL repeats the value before it, which keeps the range narrow.
    const auto last = [](const std::vector<int64_t>& values) { return values.empty() ? 0 : values.back(); };
    switch (type_) {
        case PhysicalType::STRUCT:
            for (size_t i = 0; i < children_.size(); i++)
                children_[i].append(*duckdb::StructVector::GetEntries(vector)[i], first, count);
            return;
        case PhysicalType::LIST:
            for (idx_t row = first; row < end; row++) {
                const auto list = validity.RowIsValid(row) ? FlatVector::GetData<duckdb::list_entry_t>(vector)[row]
                                                           : duckdb::list_entry_t(0, 0);
                children_[0].append(ListVector::GetEntry(vector), list.offset, list.length);
                values_.push_back(values_.back() + static_cast<int64_t>(list.length));
            }
            return;
        case PhysicalType::VARCHAR: {
            RecentCodes recent;
            for (idx_t row = first; row < end; row++) {
                const auto text = validity.RowIsValid(row) ? FlatVector::GetData<duckdb::string_t>(vector)[row] : "";
                values_.push_back(recent.get(text, [&] { return code_of(text); }));
            }
            return;
        }
        case PhysicalType::INT128:
            for (idx_t row = first; row < end; row++) {
                const auto value = validity.RowIsValid(row) ? FlatVector::GetData<duckdb::hugeint_t>(vector)[row] : 0;
                values_.push_back(static_cast<int64_t>(value.lower));
                extra_.push_back(value.upper);
            }
            return;
        default:
            with_same_width(type_, [&]<class Int>(Int) {
                const auto* data = reinterpret_cast<const Int*>(FlatVector::GetData(vector));
                if (validity.AllValid()) return void(values_.insert(values_.end(), data + first, data + end));
                for (idx_t row = first; row < end; row++)
                    values_.push_back(validity.RowIsValid(row) ? data[row] : last(values_));
            });
    }
}

void ColumnBuilder::write(EntryContent& content) const {
    for (const auto* array : {&nulls_, &values_, &extra_}) PackedInts::write(*array, content);
    content.layout.push_back(content.add(text_.data(), text_.size()));
    for (const auto& child : children_) child.write(content);
}

CachedColumn::CachedColumn(EntryPtr entry, LayoutReader& layout, const duckdb::LogicalType& type)
    : entry_(std::move(entry)),
      nulls_(*entry_, layout),
      values_(*entry_, layout),
      extra_(*entry_, layout),
      text_offset_(layout.next()) {
    for (const auto& child : child_types(type)) children_.emplace_back(entry_, layout, child);
}

void CachedColumn::read_child(std::span<const CachedColumn* const> columns, size_t child, std::span<const RowRef> rows,
                              Vector& vector) {
    std::vector<const CachedColumn*> children;
    children.reserve(columns.size());
    for (const auto* column : columns) children.push_back(column != nullptr ? &column->children_[child] : nullptr);
    read(children, rows, vector);
}

// In passes, so that the misses of one pass overlap.
void CachedColumn::read_strings(std::span<const CachedColumn* const> columns, std::span<const RowRef> rows,
                                Vector& vector) {
    std::vector<std::pair<int64_t, int64_t>> places(rows.size());
    for (size_t i = 0; i < rows.size(); i++) {
        const auto& column = *columns[rows[i].file];
        places[i].first = column.values_[rows[i].row];
        column.extra_.prefetch(places[i].first);
    }
    for (size_t i = 0; i < rows.size(); i++) {
        const auto& column = *columns[rows[i].file];
        places[i] = {column.extra_[places[i].first], column.extra_[places[i].first + 1]};
        column.entry_->prefetch(column.text_offset_ + places[i].first);
    }
    auto* strings = FlatVector::GetData<duckdb::string_t>(vector);
    for (size_t i = 0; i < rows.size(); i++) {
        const auto& column = *columns[rows[i].file];
        const auto size = static_cast<uint32_t>(places[i].second - places[i].first);
        strings[i] = {column.entry_->read<char>(column.text_offset_ + places[i].first, size), size};
    }
}

void CachedColumn::read(std::span<const CachedColumn* const> columns, std::span<const RowRef> rows, Vector& vector) {
    auto& validity = FlatVector::Validity(vector);
    bool has_nulls = false;
    for (const auto [file, row] : rows) {
        columns[file]->values_.prefetch(row);
        has_nulls |= !columns[file]->nulls_.is_all(0);
    }
    for (size_t i = 0; has_nulls && i < rows.size(); i++) {
        if (columns[rows[i].file]->nulls_[rows[i].row] != 0) validity.SetInvalid(i);
    }
    switch (const auto type = vector.GetType().InternalType()) {
        case PhysicalType::VARCHAR: return read_strings(columns, rows, vector);
        case PhysicalType::STRUCT: {
            const auto& fields = duckdb::StructVector::GetEntries(vector);
            for (size_t i = 0; i < fields.size(); i++) read_child(columns, i, rows, *fields[i]);
            for (size_t i = 0; has_nulls && i < rows.size(); i++) {
                if (!validity.RowIsValid(i)) FlatVector::SetNull(vector, i, true);
            }
            return;
        }
        case PhysicalType::LIST: {
            std::vector<RowRef> items;
            for (size_t i = 0; i < rows.size(); i++) {
                const auto& ends = columns[rows[i].file]->values_;
                const auto start = ends[rows[i].row];
                const auto end = ends[rows[i].row + 1];
                FlatVector::GetData<duckdb::list_entry_t>(vector)[i] = {items.size(), static_cast<idx_t>(end - start)};
                for (auto item = start; item < end; item++)
                    items.push_back({rows[i].file, static_cast<uint32_t>(item)});
            }
            ListVector::Reserve(vector, items.size());
            read_child(columns, 0, items, ListVector::GetEntry(vector));
            return ListVector::SetListSize(vector, items.size());
        }
        case PhysicalType::INT128: {
            auto* out = FlatVector::GetData<duckdb::hugeint_t>(vector);
            for (const auto [file, row] : rows)
                *out++ = {columns[file]->extra_[row], static_cast<uint64_t>(columns[file]->values_[row])};
            return;
        }
        default:
            with_same_width(type, [&]<class Int>(Int) {
                auto* out = reinterpret_cast<Int*>(FlatVector::GetData(vector));
                for (const auto [file, row] : rows) *out++ = static_cast<Int>(columns[file]->values_[row]);
            });
    }
}

}  // namespace upwell
