#pragma once

#include <duckdb/main/client_context.hpp>
#include <duckdb/planner/expression/bound_window_expression.hpp>

#include "plan/expr.hpp"

namespace upwell {

// Adds the functions that plans use beside DuckDB's own. Their names start with `upwell_`.
void register_plan_functions(duckdb::DatabaseInstance& database);

// Builds the expressions that need DuckDB's binder. The context has an open transaction.
class Functions {
public:
    explicit Functions(duckdb::ClientContext& context) : context_(context) {}

    Expr call(const std::string& name, const Exprs& arguments) const;
    Expr aggregate(const std::string& name, const Exprs& arguments) const;
    // Unlike the plain cast, it follows the connection's settings, such as its time zone.
    Expr convert(const Expr& value, const LogicalType& type) const;
    // Raises the error, in the place of a value of that type.
    Expr failure(const std::string& message, const LogicalType& type) const;

    // Bytes that compare as the values do. The key of some first values is a prefix of the key of all.
    Expr sort_key(const Orderings& order) const;
    // Settles ties the same way in every run.
    Ordering tie_break(const Exprs& values) const;
    // The values, then whatever tells apart those that SQL calls equal, such as 0.0 and -0.0.
    Exprs identity(const Exprs& values) const;
    // Keeps a value of any type in a type that Delta has, and gets it back.
    Expr encode(const Expr& value) const;
    Expr decode(const Expr& stored, const LogicalType& type) const;

private:
    duckdb::ClientContext& context_;
};

// A sort key below every other, and one above.
Expr lowest_key();
Expr highest_key();

// An aggregate, or a ranking function such as WINDOW_ROW_NUMBER, over the rows up to and including the current one.
Expr running(const Expr& aggregate, const Exprs& partition, const Orderings& order);
Expr ranking(duckdb::ExpressionType function, const Exprs& partition, const Orderings& order);
// The aggregate of a window function that has one.
Expr without_window(const duckdb::BoundWindowExpression& call);
// WINDOW_LAG or WINDOW_LEAD
Expr neighbour(duckdb::ExpressionType function, const Expr& value, const Exprs& partition, const Orderings& order);

Exprs shared(const duckdb::vector<OwnedExpr>& exprs);
Orderings orderings_of(const duckdb::vector<duckdb::BoundOrderByNode>& orders);
duckdb::vector<duckdb::BoundOrderByNode> order_nodes(const Orderings& order);

}  // namespace upwell
