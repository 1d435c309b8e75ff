#include "table/bounds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <duckdb/common/operator/comparison_operators.hpp>

namespace upwell {
namespace {

using duckdb::idx_t;
using duckdb::PhysicalType;
using duckdb::UnifiedVectorFormat;

template <class T>
void widen(ColumnBounds& bounds, duckdb::Vector& values, const UnifiedVectorFormat& format, idx_t count) {
    const auto* data = UnifiedVectorFormat::GetData<T>(format);
    idx_t row = 0;
    while (row < count && !format.validity.RowIsValid(format.sel->get_index(row))) ++row;
    if (row == count) return;
    idx_t min_row = row;
    idx_t max_row = row;
    T min = data[format.sel->get_index(row)];
    T max = min;
    for (; row < count; ++row) {
        const idx_t index = format.sel->get_index(row);
        if (!format.validity.RowIsValid(index)) continue;
        if (duckdb::LessThan::Operation(data[index], min)) {
            min = data[index];
            min_row = row;
        } else if (duckdb::GreaterThan::Operation(data[index], max)) {
            max = data[index];
            max_row = row;
        }
    }
    if (auto value = values.GetValue(min_row); bounds.min.IsNull() || value < bounds.min) bounds.min = std::move(value);
    if (auto value = values.GetValue(max_row); bounds.max.IsNull() || value > bounds.max) bounds.max = std::move(value);
}

template <class T, class Bits>
bool has_twins(duckdb::Vector& values, idx_t count) {
    UnifiedVectorFormat format;
    values.ToUnifiedFormat(count, format);
    const auto* data = UnifiedVectorFormat::GetData<T>(format);
    for (idx_t row = 0; row < count; ++row) {
        const idx_t index = format.sel->get_index(row);
        if (!format.validity.RowIsValid(index)) continue;
        const T usual = std::isnan(data[index]) ? std::numeric_limits<T>::quiet_NaN() : data[index] + T{0};
        if (std::bit_cast<Bits>(data[index]) != std::bit_cast<Bits>(usual)) return true;
    }
    return false;
}

}  // namespace

void ColumnBounds::include(duckdb::Vector& values, idx_t count) {
    UnifiedVectorFormat format;
    values.ToUnifiedFormat(count, format);
    if (!format.validity.AllValid()) {
        for (idx_t row = 0; row < count; ++row) nulls += format.validity.RowIsValid(format.sel->get_index(row)) ? 0 : 1;
    }
    if (values.GetType().id() == duckdb::LogicalTypeId::BLOB) return;
    switch (values.GetType().InternalType()) {
        case PhysicalType::INT8: widen<int8_t>(*this, values, format, count); break;
        case PhysicalType::INT16: widen<int16_t>(*this, values, format, count); break;
        case PhysicalType::INT32: widen<int32_t>(*this, values, format, count); break;
        case PhysicalType::INT64: widen<int64_t>(*this, values, format, count); break;
        case PhysicalType::INT128: widen<duckdb::hugeint_t>(*this, values, format, count); break;
        case PhysicalType::FLOAT: widen<float>(*this, values, format, count); break;
        case PhysicalType::DOUBLE: widen<double>(*this, values, format, count); break;
        case PhysicalType::VARCHAR: widen<duckdb::string_t>(*this, values, format, count); break;
        default: break;
    }
}

bool has_float_twins(duckdb::Vector& values, idx_t count) {
    switch (values.GetType().InternalType()) {
        case PhysicalType::FLOAT: return has_twins<float, uint32_t>(values, count);
        case PhysicalType::DOUBLE: return has_twins<double, uint64_t>(values, count);
        case PhysicalType::LIST:
            return has_float_twins(duckdb::ListVector::GetEntry(values), duckdb::ListVector::GetListSize(values));
        case PhysicalType::STRUCT:
            values.Flatten(count);
            return std::ranges::any_of(duckdb::StructVector::GetEntries(values),
                                       [count](const auto& field) { return has_float_twins(*field, count); });
        default: return false;
    }
}

}  // namespace upwell
