#include "cli/cells.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <span>

#include "base/json.hpp"

namespace upwell::cli {
namespace {

using duckdb::ClientContext;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::StructVector;
using duckdb::Vector;
using Cells = std::vector<std::string>;

std::string json_string(const std::string& text) { return Json(text).dump(); }

duckdb::Vector cast(ClientContext& context, Vector& column, idx_t count, const LogicalType& type) {
    Vector result(type, count);
    duckdb::VectorOperations::Cast(context, column, result, count);
    result.Flatten(count);
    return result;
}

std::vector<std::optional<std::string>> text_cells(ClientContext& context, Vector& column, idx_t count) {
    std::vector<std::optional<std::string>> cells(count);
    if (count == 0) return cells;
    auto texts = as_text(context, column, count);
    for (idx_t row = 0; row < count; ++row) {
        if (!FlatVector::IsNull(texts, row)) cells[row] = FlatVector::GetData<duckdb::string_t>(texts)[row].GetString();
    }
    return cells;
}

std::string json_scalar(const LogicalType& type, std::string text) {
    if (type.IsJSONType() && Json::accept(text)) {
        // In valid JSON a line break can only be white space.
        std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
        return text;
    }
    if (type.id() == LogicalTypeId::BOOLEAN) return text;
    const bool is_number = type.IsNumeric() || type.id() == LogicalTypeId::BIGNUM;
    if (!is_number || text.ends_with("nan") || text.ends_with("inf")) return json_string(text);
    // A DECIMAL with no integer digits prints as .5
    const size_t first_digit = text.starts_with('-') ? 1 : 0;
    if (text[first_digit] == '.') text.insert(first_digit, "0");
    return text;
}

Cells json_scalars(ClientContext& context, Vector& column, idx_t count) {
    Cells cells;
    for (auto& text : text_cells(context, column, count)) {
        cells.push_back(text ? json_scalar(column.GetType(), std::move(*text)) : "null");
    }
    return cells;
}

// Joins each row's range of `items` between two brackets.
Cells bracketed(Vector& lists, idx_t count, const Cells& items, char open, char close) {
    Cells cells(count, "null");
    for (idx_t row = 0; row < count; ++row) {
        if (FlatVector::IsNull(lists, row)) continue;
        const auto entry = ListVector::GetData(lists)[row];
        const auto range = std::span(items).subspan(entry.offset, entry.length);
        cells[row] = fmt::format("{}{}{}", open, fmt::join(range, ","), close);
    }
    return cells;
}

Cells json_lists(ClientContext& context, Vector& column, idx_t count) {
    const auto items = json_cells(context, ListVector::GetEntry(column), ListVector::GetListSize(column));
    return bracketed(column, count, items, '[', ']');
}

Cells json_maps(ClientContext& context, Vector& column, idx_t count) {
    const idx_t size = ListVector::GetListSize(column);
    const auto keys = text_cells(context, duckdb::MapVector::GetKeys(column), size);
    auto items = json_cells(context, duckdb::MapVector::GetValues(column), size);
    for (idx_t i = 0; i < size; ++i) items[i] = json_string(keys[i].value_or("")) + ':' + items[i];
    return bracketed(column, count, items, '{', '}');
}

// A struct without field names is an array.
Cells json_structs(ClientContext& context, Vector& column, idx_t count) {
    const bool named = !duckdb::StructType::IsUnnamed(column.GetType());
    Cells cells(count, named ? "{" : "[");
    const auto& fields = StructVector::GetEntries(column);
    for (idx_t field = 0; field < fields.size(); ++field) {
        std::string prefix = field == 0 ? "" : ",";
        if (named) prefix += json_string(duckdb::StructType::GetChildName(column.GetType(), field)) + ':';
        const auto values = json_cells(context, *fields[field], count);
        for (idx_t row = 0; row < count; ++row) cells[row].append(prefix).append(values[row]);
    }
    for (idx_t row = 0; row < count; ++row) {
        cells[row] = FlatVector::IsNull(column, row) ? "null" : cells[row] + (named ? '}' : ']');
    }
    return cells;
}

// Only the member in use is not NULL.
Cells json_unions(ClientContext& context, Vector& column, idx_t count) {
    Cells cells(count, "null");
    for (idx_t member = 0; member < duckdb::UnionType::GetMemberCount(column.GetType()); ++member) {
        const auto values = json_cells(context, duckdb::UnionVector::GetMember(column, member), count);
        for (idx_t row = 0; row < count; ++row) {
            if (values[row] != "null") cells[row] = values[row];
        }
    }
    return cells;
}

}  // namespace

Vector as_text(ClientContext& context, Vector& column, idx_t count) {
    return cast(context, column, count, LogicalType::VARCHAR);
}

Cells json_cells(ClientContext& context, Vector& column, idx_t count) {
    if (count == 0) return {};
    column.Flatten(count);
    const auto as = [&](const LogicalType& type) {
        auto converted = cast(context, column, count, type);
        return json_cells(context, converted, count);
    };
    switch (column.GetType().id()) {
        case LogicalTypeId::LIST: return json_lists(context, column, count);
        case LogicalTypeId::MAP: return json_maps(context, column, count);
        case LogicalTypeId::STRUCT: return json_structs(context, column, count);
        case LogicalTypeId::UNION: return json_unions(context, column, count);
        case LogicalTypeId::ARRAY: return as(LogicalType::LIST(duckdb::ArrayType::GetChildType(column.GetType())));
        case LogicalTypeId::VARIANT: return as(LogicalType::JSON());
        default: return json_scalars(context, column, count);
    }
}

}  // namespace upwell::cli
