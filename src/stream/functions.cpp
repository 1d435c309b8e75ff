#include "stream/functions.hpp"

#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

#include "base/error.hpp"
#include "stream/batch.hpp"
#include "table/scan.hpp"

namespace upwell {
namespace {

using duckdb::DataChunk;
using duckdb::ExpressionState;
using duckdb::FlatVector;
using duckdb::LogicalType;
using duckdb::Vector;

StreamBatch& batch_of(ExpressionState& state) {
    return StreamBatch::of(state.GetContext(), state.expr.Cast<duckdb::BoundFunctionExpression>().function.name);
}

std::string name_in(DataChunk& arguments) { return arguments.GetValue(0, 0).ToString(); }

template <class T>
std::optional<T> value_at(Vector& flat, size_t row) {
    return FlatVector::IsNull(flat, row) ? std::nullopt : std::optional(FlatVector::GetData<T>(flat)[row]);
}

// Returns how many rows passed.
template <class Test>
uint64_t decide(DataChunk& arguments, Vector& result, const Test& passes) {
    arguments.Flatten();
    auto* verdicts = FlatVector::GetData<bool>(result);
    for (size_t row = 0; row < arguments.size(); ++row) verdicts[row] = passes(row);
    return std::count(verdicts, verdicts + arguments.size(), true);
}

void count(DataChunk& arguments, ExpressionState& state, Vector& result) {
    const auto name = name_in(arguments);
    const auto passed =
        decide(arguments, result, [&](size_t row) { return value_at<bool>(arguments.data[1], row).value_or(false); });
    batch_of(state).count(name + ".passed", passed);
    batch_of(state).count(name + ".failed", arguments.size() - passed);
}

void watermark(DataChunk& arguments, ExpressionState& state, Vector& result) {
    const auto name = name_in(arguments);
    const auto delay = duckdb::Interval::GetMicro(arguments.GetValue(2, 0).GetValue<duckdb::interval_t>());
    auto latest = Watermark::kNone;
    decide(arguments, result, [&](size_t row) {
        const auto time = value_at<duckdb::timestamp_t>(arguments.data[1], row);
        if (time && duckdb::Timestamp::IsFinite(*time)) latest = std::max(latest, time->value - delay);
        return true;
    });
    batch_of(state).watermark().advance(name, latest);
}

void on_time(DataChunk& arguments, ExpressionState& state, Vector& result) {
    const auto micros = batch_of(state).watermark().micros();
    const auto passed = decide(arguments, result, [&](size_t row) {
        return value_at<int64_t>(arguments.data[0], row).value_or(INT64_MAX) > micros;
    });
    batch_of(state).count("late", arguments.size() - passed);
}

void first_seen(DataChunk& arguments, ExpressionState& state, Vector& result) {
    Vector keys(LogicalType::BLOB);
    duckdb::CreateSortKeyHelpers::CreateSortKey(
        arguments.data[1], arguments.size(), {duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST}, keys);
    keys.Flatten(arguments.size());
    auto& seen = batch_of(state).keys("seen " + name_in(arguments));
    const std::scoped_lock lock(seen.mutex);
    decide(arguments, result, [&](size_t row) {
        return seen.add({FlatVector::GetData<duckdb::string_t>(keys)[row].GetString(),
                         value_at<int64_t>(arguments.data[2], row).value_or(INT64_MAX)});
    });
}

duckdb::unique_ptr<duckdb::FunctionData> bind_scalar(
    duckdb::ClientContext& context, duckdb::ScalarFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
    auto& batch = StreamBatch::of(context, function.name);
    for (size_t at = 0; at < arguments.size(); ++at) {
        const auto& type = function.arguments[at];
        if (type.id() == duckdb::LogicalTypeId::ANY) function.arguments[at] = arguments[at]->return_type;
        if (at == 1 || (type != LogicalType::VARCHAR && type != LogicalType::INTERVAL)) continue;
        const auto value = arguments[at]->IsFoldable()
                               ? duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[at])
                               : duckdb::Value();
        if (value.IsNull())
            fail(duckdb::ExceptionType::BINDER, "argument {} of {}() must be a constant", at + 1, function.name);
        if (at == 0 && function.name == "stream_watermark")
            batch.watermark().advance(value.ToString(), Watermark::kNone);
    }
    return nullptr;
}

duckdb::unique_ptr<duckdb::FunctionData> bind_closed(duckdb::ClientContext& context,
                                                     duckdb::TableFunctionBindInput& input,
                                                     duckdb::vector<LogicalType>& types,
                                                     duckdb::vector<std::string>& names) {
    auto& batch = StreamBatch::of(context, kClosedFunction);
    const auto& shape = input.inputs[1].type();
    if (shape.id() != duckdb::LogicalTypeId::STRUCT)
        fail(duckdb::ExceptionType::BINDER, "stream_closed() takes its columns as NULL::STRUCT(name type, ...)");
    auto rows = std::make_shared<FileSet>("closed", Schema(), batch.take_closed_rows(input.inputs[0].ToString()));
    for (const auto& [name, type] : duckdb::StructType::GetChildTypes(shape)) {
        auto& column = rows->schema.emplace_back(name, type);
        if (!batch.table()) continue;
        const auto& stored = batch.table()->rows->schema;
        column = stored[existing_columns(stored, {name}, "stream_closed()").front()];
    }
    types = column_types(rows->schema);
    names = column_names(rows->schema);
    return scan_data(std::move(rows), nullptr);
}

}  // namespace

void register_stream_functions(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader loader(database, "upwell");
    const auto add = [&](const char* name, duckdb::vector<LogicalType> arguments,
                         const duckdb::scalar_function_t& run) {
        duckdb::ScalarFunction function(name, std::move(arguments), LogicalType::BOOLEAN, run, bind_scalar);
        function.SetVolatile();
        function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
        loader.RegisterFunction(function);
    };
    const LogicalType name = LogicalType::VARCHAR;
    const LogicalType time = LogicalType::TIMESTAMP_TZ;
    add("stream_count", {name, LogicalType::BOOLEAN}, count);
    add("stream_watermark", {name, time, LogicalType::INTERVAL}, watermark);
    add("stream_on_time", {time}, on_time);
    add(kFirstSeenFunction, {name, LogicalType::ANY, time}, first_seen);

    auto closed = scan_function();
    closed.name = kClosedFunction;
    closed.arguments = {name, LogicalType::ANY};
    closed.bind = bind_closed;
    loader.RegisterFunction(closed);
}

}  // namespace upwell
