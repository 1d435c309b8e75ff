"""Operators over one input. Each takes a Source and gives a Relation."""

from fuzz.expressions import any_expression, clock_predicate, column_as, expression, predicate, total_ordering
from fuzz.functions import aggregate, peer_window, positional_window
from fuzz.relations import select, some_columns
from fuzz.values import Column, Kind, joined


def several(choose, make, columns):
    return [make(choose, columns) for _ in range(choose.weighted({1: 3, 2: 3, 3: 1}))]


def projection(choose, scope, source):
    return select(several(choose, any_expression, source.columns), source.sql)


def filtered(choose, scope, source):
    condition = clock_predicate if choose.chance(0.1) else predicate
    return select(some_columns(choose, source.columns), f"{source.sql} WHERE {condition(choose, source.columns)}")


def global_aggregate(choose, scope, source):
    outputs = several(choose, aggregate, source.columns)
    return select(outputs, source.sql + having(choose, source))


def grouped(choose, scope, source):
    keys = list(dict.fromkeys(any_expression(choose, source.columns) for _ in range(choose.weighted({1: 3, 2: 1}))))
    outputs = several(choose, aggregate, source.columns)
    shown = keys[1:] if choose.chance(0.15) else keys
    return select([*shown, *outputs], f"{source.sql} GROUP BY {joined(keys)}{having(choose, source)}")


def having(choose, source):
    if not choose.chance(0.2):
        return ""
    return " HAVING " + predicate(choose, [aggregate(choose, source.columns)], depth=0)


def grouping_sets(choose, scope, source):
    keys = choose.some_of(source.columns, 2)
    first, last = keys[0].sql, keys[-1].sql
    listed = f"GROUPING SETS (({first}), ({last}), ())"
    sets = choose.one_of([f"ROLLUP ({joined(keys)})", f"CUBE ({joined(keys)})", listed, f"{first}, ROLLUP ({last})"])
    outputs = [*keys, aggregate(choose, source.columns)]
    if choose.chance(0.4):
        outputs.append(Column(f"grouping({joined(keys)})", Kind.INT))
    return select(outputs, f"{source.sql} GROUP BY {sets}{having(choose, source)}")


def distinct(choose, scope, source):
    return select(several(choose, any_expression, source.columns), source.sql, "DISTINCT ")


def distinct_on(choose, scope, source):
    outputs = some_columns(choose, source.columns)
    rest = f"{source.sql} ORDER BY {total_ordering(choose, outputs)}"
    return select(outputs, rest, f"DISTINCT ON ({any_expression(choose, source.columns).sql}) ")


def window(choose, scope, source):
    calls = [(positional_window if choose.chance(0.5) else peer_window)(choose, source.columns)]
    if choose.chance(0.25):
        calls.append(peer_window(choose, source.columns))
    return select([*some_columns(choose, source.columns), *calls], source.sql)


def qualify(choose, scope, source):
    call = (positional_window if choose.chance(0.6) else peer_window)(choose, source.columns)
    if call.kind == Kind.INT:
        condition = f"{call.sql} {choose.one_of(['= 1', '<= 2', '> 1'])}"
    else:
        condition = f"{call.sql} IS NOT DISTINCT FROM {column_as(choose, source.columns, call.kind)}"
    return select(some_columns(choose, source.columns), f"{source.sql} QUALIFY {condition}")


def top_rows(choose, scope, source):
    """Rows that tie are equal in all that is shown."""
    outputs = some_columns(choose, source.columns)
    hidden = [column for column in choose.some_of(source.columns, choose.below(2)) if column not in outputs]
    limit = choose.one_of(
        ["LIMIT 1", "LIMIT 2", "LIMIT 3", "LIMIT 5", "LIMIT 2 OFFSET 1", "LIMIT 1 OFFSET 3", "OFFSET 2"]
    )
    return select(outputs, f"{source.sql} ORDER BY {total_ordering(choose, [*outputs, *hidden])} {limit}")


def unnest(choose, scope, source):
    kept = some_columns(choose, source.columns)
    lists = [expression(choose, source.columns, Kind.LIST) for _ in range(choose.weighted({1: 4, 2: 1}))]
    if not choose.chance(0.4):
        return select([*kept, *(Column(f"unnest({items})", Kind.INT) for items in lists)], source.sql)
    alias = scope.fresh("u")
    join = choose.one_of([", unnest({}) {}(e)", " LEFT JOIN unnest({}) {}(e) ON true"]).format(lists[0], alias)
    return select([*kept, Column(f"{alias}.e", Kind.INT)], source.sql + join)


def pivot(choose, scope, source):
    key = choose.one_of(source.columns)
    numbers = [Column(expression(choose, source.columns, Kind.INT), Kind.INT) for _ in range(2)]
    function = choose.one_of(["sum", "count", "max"])
    alias = scope.fresh("p")
    turned = f"PIVOT ({function}(c2) FOR c1 IN (1 AS one, 2 AS two) GROUP BY c0) {alias}"
    outputs = [Column(f"{alias}.c0", key.kind), Column(f"{alias}.one", Kind.INT), Column(f"{alias}.two", Kind.INT)]
    return select(outputs, f"({select([key, *numbers], source.sql).sql}) {turned}")


def unpivot(choose, scope, source):
    key = choose.one_of(source.columns)
    numbers = [Column(f"{expression(choose, source.columns, Kind.INT)}::BIGINT", Kind.INT) for _ in range(2)]
    alias = scope.fresh("p")
    turned = f"UNPIVOT {choose.one_of(['', 'INCLUDE NULLS '])}(amount FOR tag IN (c1, c2)) {alias}"
    outputs = [Column(f"{alias}.c0", key.kind), Column(f"{alias}.tag", Kind.TEXT), Column(f"{alias}.amount", Kind.INT)]
    return select(outputs, f"({select([key, *numbers], source.sql).sql}) {turned}")


OPERATORS = {
    projection: 3,
    filtered: 5,
    grouped: 10,
    global_aggregate: 3,
    grouping_sets: 2,
    distinct: 3,
    distinct_on: 2,
    window: 6,
    qualify: 3,
    top_rows: 4,
    unnest: 2,
    pivot: 1,
    unpivot: 0.5,
}


def apply(choose, scope, source, operators=OPERATORS):
    choose = choose.branch("unary")
    return choose.weighted(operators)(choose, scope, source)
