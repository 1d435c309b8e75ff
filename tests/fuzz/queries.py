"""Whole queries: the operators over several inputs, and their nesting. `size` counts operators."""

import re

from fuzz import unary
from fuzz.expressions import COMPARISONS, comparable_pair, expression, link, predicate, total_ordering
from fuzz.functions import aggregate
from fuzz.relations import Relation, Source, select, some_columns
from fuzz.values import Column, Kind, joined

SIZES = {1: 4, 2: 6, 3: 5, 4: 3, 5: 1}
JOINS = {"JOIN": 6, "LEFT JOIN": 5, "RIGHT JOIN": 2, "FULL JOIN": 3, "SEMI JOIN": 1, "ANTI JOIN": 1, "CROSS JOIN": 0.5}
SET_OPERATIONS = ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]
CORRELATED_OPERATORS = {operator: weight for operator, weight in unary.OPERATORS.items() if weight >= 2}


def for_oracle(sql):
    """Uncomments what only the oracle needs."""
    return re.sub(r"/\* oracle: (.*?) \*/", r"\1", sql)


def query(choose, scope):
    result = relation(choose, scope, choose.weighted(SIZES))
    if result.sql.isidentifier() or choose.chance(0.05):
        source = scope.source(result)
        order = f" ORDER BY {source.columns[0].sql}" if choose.chance(0.7) else ""
        return select(source.columns, source.sql + order)
    return result


def relation(choose, scope, size):
    choose = choose.branch("relation")
    # A leaf records a choice of operator too, so that it is still a leaf when shrinking moves it up.
    operator = choose.weighted(OPERATORS if size else {None: 1})
    return operator(choose, scope, size - 1) if operator else choose.one_of(scope.named)


def source(choose, scope, size):
    return scope.source(relation(choose, scope, size))


def two_sources(choose, scope, size):
    share = choose.branch("share").below(size + 1)
    return source(choose, scope, size - share), source(choose, scope, share)


def one_input(choose, scope, size):
    return unary.apply(choose, scope, source(choose, scope, size))


def from_both(choose, left, right):
    return [*choose.some_of(left.columns, 1 + choose.below(2)), *choose.some_of(right.columns, 1 + choose.below(2))]


def join(choose, scope, size):
    left, right = two_sources(choose, scope, size)
    kind = choose.weighted(JOINS)
    sql = f"{left.sql} {kind} {right.sql}"
    if kind != "CROSS JOIN":
        sql += f" ON {link(choose, left.columns, right.columns)}"
    if kind in ("SEMI JOIN", "ANTI JOIN"):
        return select(some_columns(choose, left.columns), sql)
    both = Source(sql, from_both(choose, left, right))
    if choose.chance(0.2):
        third = source(choose, scope, 0)
        kind = choose.one_of(["JOIN", "JOIN", "LEFT JOIN"])
        sql += f" {kind} {third.sql} ON {link(choose, both.columns, third.columns)}"
        both = Source(sql, from_both(choose, both, third))
    return select(both.columns, sql + (f" WHERE {predicate(choose, both.columns)}" if choose.chance(0.15) else ""))


def asof_join(choose, scope, size):
    """The right side shows nothing in which rows with one key and time differ."""
    left, right = two_sources(choose, scope, size)
    key, right_key, key_kind = comparable_pair(choose, left.columns, right.columns)
    time_kind = choose.one_of([Kind.INT, Kind.INT, Kind.DATE])
    outputs = [Column(right_key, key_kind), Column(expression(choose, right.columns, time_kind), time_kind)]
    # Under some of DuckDB 1.5.1's plans a NULL time finds a match, so the oracle is shown none on the right.
    rest = f"{right.sql} /* oracle: WHERE {outputs[1].sql} IS NOT NULL */"
    if choose.chance(0.5):
        rest += f" GROUP BY {joined(outputs)}"
        outputs.append(aggregate(choose, right.columns))
    right = scope.source(select(outputs, rest))
    time = expression(choose, left.columns, time_kind)
    right_time = right.columns[1].sql
    condition = f"{time} {choose.one_of(['>=', '>', '<=', '<'])} {right_time}"
    if not choose.chance(0.25):
        condition = f"{key} = {right.columns[0].sql} AND {condition}"
    else:
        right = right._replace(columns=right.columns[1:2])
    # Nor may a NULL on the left match, so there the oracle gets a key that no right row has.
    condition += f" /* oracle: AND ({time} IS NULL) = ({right_time} IS NULL) */"
    sql = f"{left.sql} {choose.one_of(['ASOF JOIN', 'ASOF LEFT JOIN'])} {right.sql} ON {condition}"
    return select([*choose.some_of(left.columns, 2), *right.columns], sql)


def set_operation(choose, scope, size):
    left, right = two_sources(choose, scope, size)
    pairs = [comparable_pair(choose, left.columns, right.columns) for _ in range(choose.weighted({1: 3, 2: 2}))]
    first = select([Column(sql, kind) for sql, _, kind in pairs], left.sql)
    second = select([Column(sql, kind) for _, sql, kind in pairs], right.sql)
    return Relation(f"{first.sql} {choose.one_of(SET_OPERATIONS)} {second.sql}", first.columns)


def correlated(choose, scope, outer, inner):
    """`inner` for one outer row, perhaps with an operator between the correlation and its use."""
    restricted = scope.source(select(inner.columns, f"{inner.sql} WHERE {link(choose, outer.columns, inner.columns)}"))
    if not choose.chance(0.3):
        return restricted
    return scope.source(unary.apply(choose, scope, restricted, CORRELATED_OPERATORS))


def scalar_subquery(choose, inner):
    if not choose.chance(0.3):
        value = aggregate(choose, inner.columns)
        return Column(f"(SELECT {value.sql} FROM {inner.sql})", value.kind)
    value, order = choose.one_of(inner.columns), total_ordering(choose, inner.columns)
    return Column(f"(SELECT {value.sql} FROM {inner.sql} ORDER BY {order} LIMIT 1)", value.kind)


def subquery_test(choose, outer, inner):
    form = choose.weighted({"exists": 3, "in": 4, "quantified": 2, "scalar": 3})
    if form == "exists":
        return f"{choose.one_of(['EXISTS', 'NOT EXISTS'])} (FROM {inner.sql})"
    if form == "scalar":
        value = scalar_subquery(choose, inner)
        return f"{expression(choose, outer.columns, value.kind)} {choose.one_of(COMPARISONS)} {value.sql}"
    ours, theirs, _ = comparable_pair(choose, outer.columns, inner.columns)
    if form == "in":
        operator = choose.one_of(["IN", "NOT IN"])
    else:
        operator = f"{choose.one_of(COMPARISONS[:6])} {choose.one_of(['ANY', 'ALL'])}"
    return f"{ours} {operator} (SELECT {theirs} FROM {inner.sql})"


def subquery(choose, scope, size):
    outer, inner = two_sources(choose, scope, size)
    if choose.chance(0.65):
        inner = correlated(choose, scope, outer, inner)
    kept = some_columns(choose, outer.columns)
    match choose.weighted({"filter": 5, "value": 3, "mark": 1, "or": 1}):
        case "filter":
            return select(kept, f"{outer.sql} WHERE {subquery_test(choose, outer, inner)}")
        case "value":
            return select([*kept, scalar_subquery(choose, inner)], outer.sql)
        case "mark":
            return select([*kept, Column(f"({subquery_test(choose, outer, inner)})", Kind.BOOL)], outer.sql)
        case _:
            condition = f"{subquery_test(choose, outer, inner)} OR {predicate(choose, outer.columns)}"
            return select(kept, f"{outer.sql} WHERE {condition}")


def lateral(choose, scope, size):
    outer, inner = two_sources(choose, scope, size)
    inner = scope.source(unary.apply(choose, scope, correlated(choose, scope, outer, inner), CORRELATED_OPERATORS))
    sql = choose.one_of(["{}, LATERAL {}", "{} LEFT JOIN LATERAL {} ON true"]).format(outer.sql, inner.sql)
    return select(from_both(choose, outer, inner), sql)


def common_table(choose, scope, size):
    """The body reads it twice as often as it reads anything else."""
    name = scope.fresh("w")
    shared = one_input(choose, scope, size // 2)
    named = Relation(name, shared.columns)
    inner = scope.with_only([named, named, choose.one_of(scope.named)])
    body = choose.one_of([join, set_operation, subquery])(choose.branch("body"), inner, size - size // 2)
    hint = choose.one_of(["", "MATERIALIZED ", "NOT MATERIALIZED "])
    return Relation(f"WITH {name} AS {hint}({shared.sql}) {body.sql}", body.columns)


def recursion(choose, scope, size):
    """Paths along edges, which may form cycles."""
    given = source(choose, scope, size)
    ends = [Column(f"({expression(choose, given.columns, Kind.INT)} % 4)::INT", Kind.INT) for _ in range(2)]
    edges, paths = scope.fresh("e"), scope.fresh("w")
    step = f"FROM {paths} p JOIN {edges} e ON p.c1 = e.c0"
    if not choose.chance(0.35):
        body, names = f"FROM {edges} UNION SELECT p.c0, e.c1 {step}", ["c0", "c1"]
    else:
        union = choose.one_of(["UNION", "UNION ALL"])
        body = f"SELECT *, 1 FROM {edges} {union} SELECT p.c0, e.c1, p.c2 + 1 {step} WHERE p.c2 < 3"
        names = ["c0", "c1", "c2"]
    first = select(ends, given.sql, "DISTINCT " if size or choose.chance(0.5) else "")
    sql = f"WITH RECURSIVE {edges} AS ({first.sql}), {paths}({', '.join(names)}) AS ({body}) FROM {paths}"
    return Relation(sql, [Column(name, Kind.INT) for name in names])


OPERATORS = {
    None: 0,
    one_input: 45,
    join: 22,
    subquery: 14,
    set_operation: 8,
    lateral: 3,
    asof_join: 3,
    common_table: 3,
    recursion: 2,
}
