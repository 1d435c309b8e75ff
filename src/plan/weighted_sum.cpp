#include "plan/weighted_sum.hpp"

#include <duckdb/common/types/decimal.hpp>

#include "base/error.hpp"
#include "plan/expr.hpp"

namespace upwell {
namespace {

using duckdb::AggregateFunction;
using duckdb::hugeint_t;

constexpr auto kName = "upwell_weighted_sum";

// Zero if no row has a value.
struct Total {
    hugeint_t sum;

    void add(__int128 term) {
        if (__builtin_add_overflow(static_cast<__int128>(sum.upper) << 64 | sum.lower, term, &term))
            throw duckdb::OutOfRangeException("Overflow in SUM: the total does not fit in 128 bits");
        sum = {static_cast<int64_t>(term >> 64), static_cast<uint64_t>(term)};
    }
};

// NOLINTBEGIN(readability-identifier-naming): DuckDB calls these by name.
struct Steps {
    static bool IgnoreNull() { return true; }

    template <class State>
    static void Initialize(State& total) {
        total.sum = {0, 0};
    }
    template <class Int, class Weight, class State, class Self>
    static void Operation(State& total, Int value, Weight weight, duckdb::AggregateBinaryInput& /*input*/) {
        total.add(static_cast<__int128>(value) * weight);
    }
    template <class State, class Self>
    static void Combine(const State& source, State& target, duckdb::AggregateInputData& /*data*/) {
        target.add(static_cast<__int128>(source.sum.upper) << 64 | source.sum.lower);
    }
    template <class Result, class State>
    static void Finalize(State& total, Result& result, duckdb::AggregateFinalizeData& /*data*/) {
        result = total.sum;
    }
};
// NOLINTEND(readability-identifier-naming)

template <class Int>
AggregateFunction sum_of(const LogicalType& type) {
    const auto result =
        type.id() == duckdb::LogicalTypeId::DECIMAL
            ? LogicalType::DECIMAL(duckdb::Decimal::MAX_WIDTH_DECIMAL, duckdb::DecimalType::GetScale(type))
            : LogicalType::HUGEINT;
    auto function =
        AggregateFunction::BinaryAggregate<Total, Int, int64_t, hugeint_t, Steps>(type, LogicalType::BIGINT, result);
    function.name = kName;
    function.SetOrderDependent(duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT);
    return function;
}

duckdb::unique_ptr<duckdb::FunctionData> bind(duckdb::ClientContext& /*context*/, AggregateFunction& function,
                                              duckdb::vector<OwnedExpr>& arguments) {
    switch (const auto& type = arguments[0]->return_type; type.InternalType()) {
        case duckdb::PhysicalType::BOOL: function = sum_of<bool>(type); break;
        case duckdb::PhysicalType::INT8: function = sum_of<int8_t>(type); break;
        case duckdb::PhysicalType::INT16: function = sum_of<int16_t>(type); break;
        case duckdb::PhysicalType::INT32: function = sum_of<int32_t>(type); break;
        case duckdb::PhysicalType::INT64: function = sum_of<int64_t>(type); break;
        default: fail(duckdb::ExceptionType::BINDER, "a weighted sum cannot hold the type {}", type.ToString());
    }
    return nullptr;
}

}  // namespace

AggregateFunction weighted_sum() {
    auto function = sum_of<int64_t>(LogicalType::ANY);
    function.bind = bind;
    return function;
}

}  // namespace upwell
