#include "plan/exact_functions.hpp"

#include <bit>
#include <duckdb/main/extension/extension_loader.hpp>

#include "base/error.hpp"
#include "plan/exact_number.hpp"
#include "plan/expr.hpp"
#include "plan/statistics_formulas.hpp"

namespace upwell {
namespace {

using duckdb::AggregateFunction;
using duckdb::AggregateInputData;
using duckdb::DataChunk;
using duckdb::ExpressionState;
using duckdb::FlatVector;
using duckdb::hugeint_t;
using duckdb::ScalarFunction;
using duckdb::string_t;
using duckdb::StringVector;
using duckdb::UnifiedVectorFormat;
using duckdb::Vector;

__int128 native(hugeint_t value) { return static_cast<__int128>(value.upper) << 64 | value.lower; }

ExactNumber number_of(string_t bytes) { return ExactNumber::from_bytes({bytes.GetData(), bytes.GetSize()}); }

// mantissa * 2^exponent
struct Term {
    __int128 mantissa = 0;
    int32_t exponent = 0;

    static Term of(double finite) {
        if (finite == 0) return {};
        int exponent = 0;
        const auto whole = static_cast<int64_t>(std::frexp(finite, &exponent) * 0x1p53);
        const int zeros = std::countr_zero(static_cast<uint64_t>(whole));
        return {whole >> zeros, exponent - 53 + zeros};
    }

    bool lower_exponent_to(int32_t lower) {
        const int32_t places = exponent - lower;
        if (places > 126 || (mantissa << places) >> places != mantissa) return false;
        *this = {mantissa << places, lower};
        return true;
    }
};

// Most sums stay within 128 bits, and need no allocation.
class Sum {
public:
    void add(Term term) {
        if (term.mantissa == 0) return;
        if (small_.mantissa == 0) small_.exponent = term.exponent;
        const auto lower = std::min(small_.exponent, term.exponent);
        __int128 sum = 0;
        if (small_.lower_exponent_to(lower) && term.lower_exponent_to(lower) &&
            !__builtin_add_overflow(small_.mantissa, term.mantissa, &sum)) {
            small_.mantissa = sum;
        } else {
            add(ExactNumber(small_.mantissa, small_.exponent));
            small_ = term;
        }
    }

    void add(const ExactNumber& number) {
        if (!large_) large_ = std::make_unique<ExactNumber>();
        *large_ += number;
    }

    void add(const Sum& other) {
        add(other.small_);
        if (other.large_) add(*other.large_);
    }

    ExactNumber total() const {
        ExactNumber total(small_.mantissa, small_.exponent);
        if (large_) total += *large_;
        return total;
    }

private:
    Term small_;
    std::unique_ptr<ExactNumber> large_;
};

// DuckDB aligns an aggregate's state to eight bytes only.
Sum& sum_at(duckdb::data_ptr_t state) {
    void* aligned = state;
    size_t space = sizeof(Sum) + alignof(Sum);
    return *static_cast<Sum*>(std::align(alignof(Sum), sizeof(Sum), aligned, space));
}

Sum& sum_at(const UnifiedVectorFormat& states, idx_t row) {
    return sum_at(states.GetData<duckdb::data_ptr_t>()[states.sel->get_index(row)]);
}

UnifiedVectorFormat unified(Vector& vector, idx_t count) {
    UnifiedVectorFormat format;
    vector.ToUnifiedFormat(count, format);
    return format;
}

void add_product(Sum& sum, int64_t weight, const std::vector<Term>& factors) {
    Term product{weight, 0};
    for (const auto& factor : factors) {
        product.exponent += factor.exponent;
        if (!__builtin_mul_overflow(product.mantissa, factor.mantissa, &product.mantissa)) continue;
        ExactNumber large(weight, 0);
        for (const auto& each : factors) large = large * ExactNumber(each.mantissa, each.exponent);
        return sum.add(large);
    }
    sum.add(product);
}

void update(Vector* inputs, AggregateInputData& /*data*/, idx_t input_count, Vector& state_vector, idx_t count) {
    const auto states = unified(state_vector, count);
    std::vector<UnifiedVectorFormat> columns;
    for (idx_t i = 0; i < input_count; i++) columns.push_back(unified(inputs[i], count));
    const bool are_doubles = inputs[1].GetType().InternalType() == duckdb::PhysicalType::DOUBLE;
    std::vector<Term> factors(input_count - 1);
    for (idx_t row = 0; row < count; row++) {
        const auto is_valid = [&](const auto& each) { return each.validity.RowIsValid(each.sel->get_index(row)); };
        if (!std::ranges::all_of(columns, is_valid)) continue;
        double not_finite = 0;
        for (idx_t i = 1; i < input_count; i++) {
            const auto at = columns[i].sel->get_index(row);
            if (!are_doubles) {
                factors[i - 1] = {native(columns[i].GetData<hugeint_t>()[at]), 0};
            } else if (const double value = columns[i].GetData<double>()[at]; std::isfinite(value)) {
                factors[i - 1] = Term::of(value);
            } else {
                not_finite = value;
            }
        }
        const auto weight = columns[0].GetData<int64_t>()[columns[0].sel->get_index(row)];
        if (not_finite == 0) {
            add_product(sum_at(states, row), weight, factors);
        } else {
            sum_at(states, row).add(ExactNumber::not_finite(not_finite, weight));
        }
    }
}

void combine(Vector& source_vector, Vector& target_vector, AggregateInputData& /*data*/, idx_t count) {
    const auto sources = unified(source_vector, count);
    const auto targets = unified(target_vector, count);
    for (idx_t row = 0; row < count; row++) sum_at(targets, row).add(sum_at(sources, row));
}

void finalize(Vector& state_vector, AggregateInputData& /*data*/, Vector& result, idx_t count, idx_t offset) {
    const auto states = unified(state_vector, count);
    for (idx_t row = 0; row < count; row++) {
        FlatVector::GetData<string_t>(result)[offset + row] =
            StringVector::AddStringOrBlob(result, sum_at(states, row).total().bytes());
    }
}

void destroy(Vector& state_vector, AggregateInputData& /*data*/, idx_t count) {
    const auto states = unified(state_vector, count);
    for (idx_t row = 0; row < count; row++) std::destroy_at(&sum_at(states, row));
}

void require_128_bits(const LogicalType& type) {
    if (type.InternalType() != duckdb::PhysicalType::INT128) {
        fail(duckdb::ExceptionType::BINDER, "an exact sum cannot hold the type {}", type.ToString());
    }
}

duckdb::unique_ptr<duckdb::FunctionData> bind_sum(duckdb::ClientContext& /*context*/, AggregateFunction& function,
                                                  duckdb::vector<OwnedExpr>& arguments) {
    const auto type = arguments[1]->return_type;
    if (type != LogicalType::DOUBLE) require_128_bits(type);
    // DuckDB drops the arguments of an aggregate that are past its declared ones.
    function.arguments.assign(arguments.size(), type);
    function.arguments[0] = LogicalType::BIGINT;
    return nullptr;
}

AggregateFunction exact_sum() {
    const auto size = [](const AggregateFunction&) -> idx_t { return sizeof(Sum) + alignof(Sum); };
    const auto initialize = [](const AggregateFunction&, duckdb::data_ptr_t state) {
        std::construct_at(&sum_at(state));
    };
    AggregateFunction function("upwell_exact_sum", {LogicalType::BIGINT, LogicalType::ANY}, LogicalType::BLOB, size,
                               initialize, update, combine, finalize, duckdb::FunctionNullHandling::SPECIAL_HANDLING,
                               nullptr, bind_sum, destroy);
    function.varargs = LogicalType::ANY;
    function.SetOrderDependent(duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT);
    return function;
}

void exact(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    require_128_bits(arguments.data[0].GetType());
    duckdb::UnaryExecutor::Execute<hugeint_t, string_t>(arguments.data[0], result, arguments.size(), [&](auto value) {
        return StringVector::AddStringOrBlob(result, ExactNumber(native(value), 0).bytes());
    });
}

void exact_add(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    duckdb::BinaryExecutor::Execute<string_t, string_t, string_t>(
        arguments.data[0], arguments.data[1], result, arguments.size(), [&](string_t a, string_t b) {
            auto sum = number_of(a);
            return StringVector::AddStringOrBlob(result, (sum += number_of(b)).bytes());
        });
}

void exact_value(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    if (result.GetType() == LogicalType::DOUBLE) {
        return duckdb::UnaryExecutor::Execute<string_t, double>(
            arguments.data[0], result, arguments.size(), [](string_t sum) { return number_of(sum).to_double(); });
    }
    require_128_bits(result.GetType());
    duckdb::UnaryExecutor::Execute<string_t, hugeint_t>(arguments.data[0], result, arguments.size(), [](string_t sum) {
        const auto value = number_of(sum).to_integer();
        if (!value) throw duckdb::OutOfRangeException("Overflow in SUM: the total does not fit in 128 bits");
        return hugeint_t(static_cast<int64_t>(*value >> 64), static_cast<uint64_t>(*value));
    });
}

duckdb::unique_ptr<duckdb::FunctionData> bind_value(duckdb::ClientContext& /*context*/, ScalarFunction& function,
                                                    duckdb::vector<OwnedExpr>& arguments) {
    function.SetReturnType(arguments[1]->return_type);
    return nullptr;
}

void average(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    const auto& type = arguments.data[0].GetType();
    require_128_bits(type);
    const auto digits = type.id() == duckdb::LogicalTypeId::DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
    const auto scale = duckdb::Hugeint::Cast<double>(duckdb::Hugeint::POWERS_OF_TEN[digits]);
    duckdb::BinaryExecutor::Execute<hugeint_t, int64_t, double>(
        arguments.data[0], arguments.data[1], result, arguments.size(), [&](hugeint_t sum, int64_t count) {
            return static_cast<double>(duckdb::Hugeint::Cast<long double>(sum) /
                                       (static_cast<long double>(count) * scale));
        });
}

void statistic(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
    const auto name = arguments.GetValue(0, 0).ToString();
    const auto* formula = find_statistic(name);
    if (formula == nullptr || formula->terms.size() + 2 != arguments.ColumnCount()) {
        fail(duckdb::ExceptionType::INVALID_INPUT, "{} is no statistic of that many sums", name);
    }
    const auto columns = arguments.ToUnifiedFormat();
    std::vector<ExactNumber> sums(formula->terms.size());
    for (idx_t row = 0; row < arguments.size(); row++) {
        bool is_null = false;
        for (idx_t i = 1; i < arguments.ColumnCount(); i++) {
            const auto at = columns[i].sel->get_index(row);
            is_null = is_null || !columns[i].validity.RowIsValid(at);
            if (i > 1 && !is_null) sums[i - 2] = number_of(columns[i].GetData<string_t>()[at]);
        }
        const auto count = is_null ? 0 : columns[1].GetData<int64_t>()[columns[1].sel->get_index(row)];
        if (const auto value = count > 0 ? formula->compute(count, sums) : std::nullopt) {
            FlatVector::GetData<double>(result)[row] = *value;
        } else {
            FlatVector::SetNull(result, row, true);
        }
    }
    if (arguments.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

}  // namespace

void register_exact_functions(duckdb::ExtensionLoader& loader) {
    const LogicalType any = LogicalType::ANY;
    const LogicalType blob = LogicalType::BLOB;
    ScalarFunction value("upwell_exact_value", {blob, any}, any, exact_value, bind_value);
    value.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
    ScalarFunction named("upwell_statistic", {LogicalType::VARCHAR, LogicalType::BIGINT}, LogicalType::DOUBLE,
                         statistic);
    named.varargs = blob;
    for (auto function : {value, named, ScalarFunction("upwell_exact", {any}, blob, exact),
                          ScalarFunction("upwell_exact_add", {blob, blob}, blob, exact_add),
                          ScalarFunction("upwell_average", {any, LogicalType::BIGINT}, LogicalType::DOUBLE, average)}) {
        function.SetFallible();
        loader.RegisterFunction(function);
    }
    loader.RegisterFunction(exact_sum());
}

std::vector<std::vector<size_t>> statistic_terms(const std::string& name) {
    const auto* formula = find_statistic(name);
    return formula != nullptr ? formula->terms : std::vector<std::vector<size_t>>{};
}

}  // namespace upwell
