// Aggregates as functions of a few values that can be kept up to date. Private to this folder.
#pragma once

#include "plan/functions.hpp"

namespace duckdb {
class BoundAggregateExpression;
}

namespace upwell {

class Accumulator {
public:
    enum class Kind : uint8_t {
        Count,
        // Of integers and decimals of up to 64 bits.
        Sum,
        // Of 128 bits. The total fits them, but its change may not.
        WideSum,
        // Of products of doubles.
        ExactSum,
        Xor,
        // The value of the first row in some order. Taking rows away needs an ordered index.
        First,
    };

    Kind kind = Kind::Count;
    // A row in which one is NULL is not counted or summed.
    Exprs arguments;
    // For First: the order, which end of it, and the rows that take part.
    Orderings order;
    duckdb::OrderType direction = duckdb::OrderType::ASCENDING;
    Exprs only;

    LogicalType type() const;
    // Whether it is a plain minimum or maximum.
    bool is_extreme() const { return kind == Kind::First && order.size() == 1 && same(order[0].value, arguments[0]); }

    // An aggregate over rows, and what makes its result a value of type().
    Expr of_rows(const Functions& functions) const;
    Expr settle(const Functions& functions, const Expr& aggregated) const;
    // The value for two sets of rows together. The first value is NULL if there is no first set.
    Expr combine(const Functions& functions, const Expr& first, const Expr& second) const;

    // An aggregate over a change, and the value after that change. Not for First.
    Expr of_change(const Functions& functions, const Expr& weight) const;
    Expr after_change(const Functions& functions, const Expr& before, const Expr& aggregated) const;

private:
    Expr zero() const;
};

class Accumulators {
public:
    explicit Accumulators(const Functions& functions) : functions_(functions) {}

    // The aggregate's result over the accumulators, which are its columns. Null if it has none. DISTINCT is ignored.
    Expr add(const duckdb::BoundAggregateExpression& call);
    Expr add(Accumulator accumulator);
    const std::vector<Accumulator>& list() const { return list_; }

private:
    Expr count_of(const Exprs& arguments);
    Expr sum_of(const Expr& value);
    Expr first_of(const std::string& name, const duckdb::BoundAggregateExpression& call);

    const Functions& functions_;
    std::vector<Accumulator> list_;
    std::vector<std::string> signatures_;
};

}  // namespace upwell
