#include "plan/key_functions.hpp"

#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

#include "base/error.hpp"
#include "plan/expr.hpp"

namespace upwell {
namespace {

using duckdb::CreateSortKeyHelpers;
using duckdb::DataChunk;
using duckdb::ExpressionState;
using duckdb::FlatVector;
using duckdb::OrderModifiers;
using duckdb::ScalarFunction;
using duckdb::Vector;

OrderModifiers ascending() { return {duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST}; }

// upwell_sort_key(value, 'ASC NULLS LAST', ...): unlike DuckDB's create_sort_key, it is a BLOB however short.
void sort_key(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    DataChunk values;
    duckdb::vector<OrderModifiers> modifiers;
    for (idx_t i = 0; i + 1 < arguments.ColumnCount(); i += 2) {
        values.data.emplace_back(arguments.data[i]);
        modifiers.push_back(OrderModifiers::Parse(arguments.GetValue(i + 1, 0).ToString()));
    }
    if (modifiers.empty()) fail(duckdb::ExceptionType::INVALID_INPUT, "upwell_sort_key needs a value and its order");
    values.SetCardinality(arguments);
    CreateSortKeyHelpers::CreateSortKey(values, modifiers, result);
    if (arguments.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

void encode(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    CreateSortKeyHelpers::CreateSortKey(arguments.data[0], arguments.size(), ascending(), result);
    if (arguments.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

// upwell_decode(bytes, NULL::type)
void decode(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    duckdb::UnifiedVectorFormat stored;
    arguments.data[0].ToUnifiedFormat(arguments.size(), stored);
    for (idx_t row = 0; row < arguments.size(); row++) {
        const auto at = stored.sel->get_index(row);
        if (stored.validity.RowIsValid(at)) {
            CreateSortKeyHelpers::DecodeSortKey(stored.GetData<duckdb::string_t>()[at], result, row, ascending());
        } else {
            FlatVector::SetNull(result, row, true);
        }
    }
    if (arguments.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

duckdb::unique_ptr<duckdb::FunctionData> bind_decode(duckdb::ClientContext& /*context*/, ScalarFunction& function,
                                                     duckdb::vector<OwnedExpr>& arguments) {
    function.SetReturnType(arguments[1]->return_type);
    return nullptr;
}

template <class Float>
void spell_zero(Float value, std::string& text) {
    text += value == 0 && std::signbit(value) ? '-' : '+';
}

// Spells the parts of a flattened value that SQL's equality ignores.
void spell_twin(Vector& vector, idx_t row, std::string& text) {
    if (FlatVector::IsNull(vector, row)) return;
    switch (vector.GetType().InternalType()) {
        case duckdb::PhysicalType::FLOAT: return spell_zero(FlatVector::GetData<float>(vector)[row], text);
        case duckdb::PhysicalType::DOUBLE: return spell_zero(FlatVector::GetData<double>(vector)[row], text);
        case duckdb::PhysicalType::INTERVAL: {
            const auto interval = FlatVector::GetData<duckdb::interval_t>(vector)[row];
            text += fmt::format("{} {},", interval.months, interval.days);
            return;
        }
        case duckdb::PhysicalType::STRUCT:
            for (auto& field : duckdb::StructVector::GetEntries(vector)) spell_twin(*field, row, text);
            return;
        case duckdb::PhysicalType::LIST: {
            const auto list = FlatVector::GetData<duckdb::list_entry_t>(vector)[row];
            auto& items = duckdb::ListVector::GetEntry(vector);
            for (idx_t i = 0; i < list.length; i++) spell_twin(items, list.offset + i, text);
            return;
        }
        case duckdb::PhysicalType::ARRAY: {
            const auto length = duckdb::ArrayType::GetSize(vector.GetType());
            auto& items = duckdb::ArrayVector::GetEntry(vector);
            for (idx_t i = 0; i < length; i++) spell_twin(items, row * length + i, text);
            return;
        }
        default: return;
    }
}

void twin(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    Vector values(arguments.data[0].GetType());
    duckdb::VectorOperations::Copy(arguments.data[0], values, arguments.size(), 0, 0);
    std::string text;
    for (idx_t row = 0; row < arguments.size(); row++) {
        text.clear();
        spell_twin(values, row, text);
        FlatVector::GetData<duckdb::string_t>(result)[row] = duckdb::StringVector::AddStringOrBlob(result, text);
    }
    if (arguments.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

}  // namespace

void register_key_functions(duckdb::ExtensionLoader& loader) {
    const LogicalType any = LogicalType::ANY;
    const LogicalType blob = LogicalType::BLOB;
    ScalarFunction key("upwell_sort_key", {any}, blob, sort_key);
    key.varargs = any;
    for (auto function : {key, ScalarFunction("upwell_encode", {any}, blob, encode),
                          ScalarFunction("upwell_decode", {blob, any}, any, decode, bind_decode),
                          ScalarFunction("upwell_twin", {any}, blob, twin)}) {
        function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
        loader.RegisterFunction(function);
    }
}

}  // namespace upwell
