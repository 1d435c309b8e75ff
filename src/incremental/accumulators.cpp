#include "incremental/accumulators.hpp"

#include <duckdb/common/types/decimal.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include "base/error.hpp"
#include "plan/exact_functions.hpp"

namespace upwell {
namespace {

using duckdb::LogicalTypeId;
using duckdb::OrderType;
using Kind = Accumulator::Kind;

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

bool is_decimal(const LogicalType& type) { return type.id() == LogicalTypeId::DECIMAL; }

LogicalType widest_decimal(const LogicalType& type) {
    return LogicalType::DECIMAL(duckdb::Decimal::MAX_WIDTH_DECIMAL,
                                is_decimal(type) ? duckdb::DecimalType::GetScale(type) : 0);
}

bool is_summable(const LogicalType& type) {
    return type == LogicalType::DOUBLE || type == LogicalType::BOOLEAN || is_decimal(type) ||
           (type.IsIntegral() && type.IsSigned());
}

}  // namespace

LogicalType Accumulator::type() const {
    switch (kind) {
        case Kind::Count: return LogicalType::BIGINT;
        case Kind::ExactSum: return LogicalType::BLOB;
        case Kind::Sum: return widest_decimal(arguments[0]->return_type);
        case Kind::WideSum:
            if (is_decimal(arguments[0]->return_type)) return widest_decimal(arguments[0]->return_type);
            [[fallthrough]];
        default: return arguments[0]->return_type;
    }
}

Expr Accumulator::zero() const {
    return constant(kind == Kind::ExactSum ? Value::BLOB_RAW("") : Value::Numeric(type(), 0));
}

Expr Accumulator::of_rows(const Functions& functions) const {
    switch (kind) {
        case Kind::Count: return functions.aggregate(arguments.empty() ? "count_star" : "count", arguments);
        case Kind::Sum:
        case Kind::WideSum: return functions.aggregate("sum", arguments);
        case Kind::ExactSum: return functions.aggregate("upwell_exact_sum", concat({bigint(1)}, arguments));
        case Kind::Xor: return functions.aggregate("bit_xor", arguments);
        case Kind::First: break;
    }
    const std::string end = direction == OrderType::ASCENDING ? "min" : "max";
    if (is_extreme()) return functions.aggregate(end, arguments);
    const auto key = functions.sort_key(order);
    return functions.aggregate("arg_" + end + "_null",
                               {functions.encode(arguments[0]), only.empty() ? key : only_if(all_of(only), key)});
}

Expr Accumulator::settle(const Functions& functions, const Expr& aggregated) const {
    if (kind == Kind::Count) return cast(aggregated, type());
    if (kind != Kind::First) return coalesce(cast(aggregated, type()), zero());
    return cast(is_extreme() ? aggregated : functions.decode(aggregated, type()), type());
}

Expr Accumulator::combine(const Functions& functions, const Expr& first, const Expr& second) const {
    if (kind == Kind::First) {
        ensure(is_extreme(), "only extremes combine");
        return functions.call(direction == OrderType::ASCENDING ? "least" : "greatest", {first, second});
    }
    const auto* name = kind == Kind::ExactSum ? "upwell_exact_add" : kind == Kind::Xor ? "xor" : "+";
    return functions.call(name, {coalesce(first, zero()), second});
}

Expr Accumulator::of_change(const Functions& functions, const Expr& weight) const {
    switch (kind) {
        case Kind::Count:
            if (arguments.empty()) return functions.aggregate("sum", {weight});
            return functions.aggregate("upwell_weighted_sum", {is_not_null(arguments[0]), weight});
        case Kind::Sum: return functions.aggregate("upwell_weighted_sum", {arguments[0], weight});
        case Kind::Xor: {
            const auto is_odd =
                compare(functions.call("%", {weight, bigint(2)}), Comparison::COMPARE_NOTEQUAL, bigint(0));
            return functions.aggregate("bit_xor", {only_if(is_odd, arguments[0])});
        }
        default: return functions.aggregate("upwell_exact_sum", concat({weight}, arguments));
    }
}

Expr Accumulator::after_change(const Functions& functions, const Expr& before, const Expr& aggregated) const {
    if (kind != Kind::WideSum) return combine(functions, before, settle(functions, aggregated));
    const auto sum =
        functions.call("upwell_exact_add", {functions.call("upwell_exact", {coalesce(before, zero())}), aggregated});
    return functions.call("upwell_exact_value", {sum, null_of(type())});
}

Expr Accumulators::add(Accumulator accumulator) {
    const auto identity = signature(*accumulator.of_rows(functions_));
    const auto at = static_cast<idx_t>(std::ranges::find(signatures_, identity) - signatures_.begin());
    if (at == list_.size()) {
        signatures_.push_back(identity);
        list_.push_back(std::move(accumulator));
    }
    return column(at, list_[at].type());
}

Expr Accumulators::count_of(const Exprs& arguments) {
    if (arguments.size() < 2) return add({Kind::Count, arguments});
    return add({Kind::Count, {only_if(all_of(mapped(arguments, is_not_null)), boolean(true))}});
}

Expr Accumulators::sum_of(const Expr& value) {
    const auto& type = value->return_type;
    if (type == LogicalType::DOUBLE) {
        return functions_.call("upwell_exact_value", {add({Kind::ExactSum, {value}}), null_of(type)});
    }
    if (type == LogicalType::BOOLEAN) return sum_of(cast(value, LogicalType::INTEGER));
    return add({type.InternalType() == duckdb::PhysicalType::INT128 ? Kind::WideSum : Kind::Sum, {value}});
}

Expr Accumulators::first_of(const std::string& name, const duckdb::BoundAggregateExpression& call) {
    const auto arguments = shared(call.children);
    const auto filter = call.filter ? Exprs{share(call.filter->Copy())} : Exprs{};
    Accumulator first{.kind = Kind::First, .arguments = {arguments[0]}, .only = filter};
    const bool is_last = name == "last" || name == "bool_or" || name.find("max") != std::string::npos;
    if (is_last) first.direction = OrderType::DESCENDING;

    const bool picks_any = is_one_of(name, {"first", "last", "arbitrary", "any_value"});
    if (arguments.size() == 1 &&
        (is_one_of(name, {"min", "max", "bool_and", "bool_or"}) || (picks_any && !call.order_bys))) {
        // Where any row will do, the least or greatest value is the same in every run.
        const auto value = filter.empty() ? arguments[0] : only_if(filter[0], arguments[0]);
        return add({Kind::First, {value}, {{value}}, first.direction, {is_not_null(value)}});
    }
    if (picks_any) {
        first.order = orderings_of(call.order_bys->orders);
    } else if (arguments.size() == 2 && is_one_of(name, {"arg_min", "argmin", "min_by", "arg_max", "argmax", "max_by",
                                                         "arg_min_null", "arg_max_null"})) {
        first.order = {{arguments[1]}};
        first.only.push_back(is_not_null(arguments[1]));
        // Of rows that tie, DuckDB takes the one that comes first.
        for (const auto& ordering : call.order_bys ? orderings_of(call.order_bys->orders) : Orderings{}) {
            first.order.push_back(is_last ? ordering.reversed() : ordering);
        }
    } else {
        return nullptr;
    }
    if (name == "any_value" || (!picks_any && !name.ends_with("_null")))
        first.only.push_back(is_not_null(arguments[0]));
    first.order.push_back({arguments[0]});
    return add(first);
}

Expr Accumulators::add(const duckdb::BoundAggregateExpression& call) {
    const auto& name = call.function.name;
    const auto& type = call.return_type;
    auto arguments = shared(call.children);
    if (call.filter) {
        if (arguments.empty()) arguments = {boolean(true)};
        for (auto& argument : arguments) argument = only_if(share(call.filter->Copy()), argument);
    }
    if (is_one_of(name, {"count", "count_star", "regr_count"})) return cast(count_of(arguments), type);
    if (arguments.empty()) return nullptr;

    const auto if_any = [&](const Expr& result) {
        return only_if(compare(count_of(arguments), Comparison::COMPARE_GREATERTHAN, bigint(0)), cast(result, type));
    };
    const auto& value = arguments[0];
    if (is_summable(value->return_type)) {
        if (is_one_of(name, {"sum", "fsum", "kahan_sum", "sumkahan", "count_if", "countif"}))
            return if_any(sum_of(value));
        if (is_one_of(name, {"avg", "mean", "favg"})) {
            const auto sum = sum_of(value);
            return if_any(functions_.call(sum->return_type == LogicalType::DOUBLE ? "/" : "upwell_average",
                                          {sum, count_of(arguments)}));
        }
    }
    if (name == "bit_xor" && type.IsIntegral()) return if_any(add({Kind::Xor, arguments}));
    if (const auto terms = statistic_terms(name); !terms.empty()) {
        Exprs parts{constant(name), count_of(arguments)};
        const auto is_whole = all_of(mapped(arguments, is_not_null));
        for (const auto& term : terms) {
            auto factors = mapped(term, [&](size_t i) { return arguments.at(i); });
            if (arguments.size() > 1) factors[0] = only_if(is_whole, factors[0]);
            parts.push_back(add({Kind::ExactSum, factors}));
        }
        return functions_.call("upwell_statistic", parts);
    }
    const auto first = first_of(name, call);
    return first ? cast(first, type) : nullptr;
}

}  // namespace upwell
