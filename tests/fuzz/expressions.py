"""Scalar expressions over some columns. None can fail or overflow on the small values that tables hold."""

from fuzz.values import KIND_WEIGHTS, LITERALS, Column, Kind, of_kind

MACROS = {"bump": "CREATE MACRO bump(x) AS coalesce(x, 0) + 1"}

COMPARISONS = ["=", "<", "<>", ">=", ">", "<=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM"]
DIRECTIONS = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]

# In a template, a kind's name stands for an expression of that kind, and SAME for one of the result's kind.
FUNCTIONS = {
    Kind.INT: ["({INT} + {INT})", "({INT} - {INT})", "({INT} % 2)", "({INT} * 2)", "abs({INT})", "bump({INT})"],
    Kind.TEXT: ["({TEXT} || {TEXT})", "upper({TEXT})", "left({TEXT}, 1)", "{INT}::VARCHAR", "concat({TEXT}, 'x')"],
    Kind.DECIMAL: ["({DECIMAL} + {DECIMAL})", "(-{DECIMAL})", "({DECIMAL} * 2)", "round({DECIMAL})"],
    Kind.DOUBLE: ["({DOUBLE} + {DOUBLE})", "(-{DOUBLE})", "({INT} / 2)", "floor({DOUBLE})"],
    Kind.DATE: ["({DATE} + 1)", "date_trunc('month', {DATE})::DATE"],
    Kind.BOOL: ["(NOT {BOOL})", "({INT} < {INT})", "({TEXT} IS NULL)"],
    Kind.LIST: ["[{INT}, {INT}]::INT[]", "list_transform({LIST}, lambda e: e + 1)", "list_sort({LIST})"],
}
ANY_KIND_FUNCTIONS = ["coalesce({SAME}, {SAME})", "nullif({SAME}, {SAME})", "(CASE WHEN {BOOL} THEN {SAME} END)"]

AS_INT = {
    Kind.INT: "{}",
    Kind.TEXT: "(length({}) % 4)",
    Kind.DECIMAL: "floor({})::INT",
    Kind.DOUBLE: "TRY_CAST(floor({}) AS INT)",
    Kind.DATE: "(day({}) % 4)",
    Kind.BOOL: "{}::INT",
    Kind.LIST: "len({})",
}
FROM_INT = {
    Kind.INT: "{}",
    Kind.TEXT: "{}::VARCHAR",
    Kind.DECIMAL: "{}::DECIMAL(18, 2)",
    Kind.DOUBLE: "{}::DOUBLE",
    Kind.DATE: "(DATE '2024-01-31' + ({} % 4)::INT)",
    Kind.BOOL: "({} > 1)",
    Kind.LIST: "range(({} % 3)::INT)::INT[]",
}


def fill(template, operand):
    """Replaces each {NAME} with a new operand(NAME)."""

    class Operands(dict):
        def __missing__(self, name):
            return operand(name)

    return template.format_map(Operands())


def column_as(choose, columns, kind):
    """One of the columns, converted if none has that kind."""
    if matching := of_kind(columns, kind):
        return choose.one_of(matching).sql
    column = choose.one_of(columns)
    return FROM_INT[kind].format(AS_INT[column.kind].format(column.sql))


def operand(choose, columns, kind):
    if choose.chance(0.25):
        return choose.one_of(LITERALS[kind])
    return column_as(choose, columns, kind)


def expression(choose, columns, kind):
    choose = choose.branch("expression")
    if not choose.chance(0.25):
        return column_as(choose, columns, kind)
    template = choose.one_of(FUNCTIONS[kind] + ANY_KIND_FUNCTIONS)
    first = iter([column_as])  # the first operand is a column, so that nothing is constant
    return fill(template, lambda name: next(first, operand)(choose, columns, kind if name == "SAME" else Kind[name]))


def any_expression(choose, columns):
    choose = choose.branch("value")
    if not choose.chance(0.3):
        return choose.one_of(columns)
    kind = choose.weighted(KIND_WEIGHTS)
    return Column(expression(choose, columns, kind), kind)


def predicate(choose, columns, depth=1):
    choose = choose.branch("predicate")
    form = choose.weighted({"not null": 2, "compare": 8, "null": 1, "in": 1, "between": 1, "logic": 3 * depth})
    value = any_expression(choose, columns)
    match form:
        case "not null":
            return f"{value.sql} IS NOT NULL"
        case "null":
            return f"{value.sql} IS NULL"
        case "in":
            listed = ", ".join(choose.some_of(LITERALS[value.kind], 2))
            return f"{value.sql} {choose.one_of(['IN', 'NOT IN'])} ({listed})"
        case "between":
            return f"{expression(choose, columns, Kind.INT)} BETWEEN 0 AND {operand(choose, columns, Kind.INT)}"
        case "logic" if depth:
            template = choose.one_of(["({} OR {})", "({} AND {})", "({}) IS NOT TRUE OR {}", "NOT ({} AND {})"])
            return f"({template.format(predicate(choose, columns, 0), predicate(choose, columns, 0))})"
        case _:
            others = of_kind([column for column in columns if column != value], value.kind)
            other = choose.one_of(others).sql if others and choose.chance(0.4) else choose.one_of(LITERALS[value.kind])
            return f"{value.sql} {choose.one_of(COMPARISONS)} {other}"


def clock_predicate(choose, columns):
    template = choose.one_of(
        ["{} < current_date - 30", "{} >= current_date", "{}::TIMESTAMPTZ < now() - INTERVAL 1 DAY"]
    )
    return template.format(expression(choose, columns, Kind.DATE))


def comparable_pair(choose, left, right):
    """An expression of each side, of one kind."""
    shared = [column.kind for column in left if of_kind(right, column.kind)]
    kind = choose.one_of(shared or [Kind.INT])
    return expression(choose, left, kind), expression(choose, right, kind), kind


def link(choose, left, right):
    """A join condition, or a correlation."""
    choose = choose.branch("link")

    def compare(operators):
        a, b, _ = comparable_pair(choose, left, right)
        return f"{a} {choose.one_of(operators)} {b}"

    equal = compare(["=", "=", "=", "IS NOT DISTINCT FROM"])
    match choose.weighted({"key": 10, "two": 3, "residual": 3, "any": 3, "or": 1, "band": 1}):
        case "key":
            return equal
        case "two":
            return f"{equal} AND {compare(['=', *COMPARISONS])}"
        case "residual":
            return f"{equal} AND {predicate(choose, [*left, *right])}"
        case "any":
            return compare(COMPARISONS)
        case "or":
            return f"({equal} OR {compare(COMPARISONS)})"
        case _:
            middle = expression(choose, right, Kind.INT)
            return f"{expression(choose, left, Kind.INT)} BETWEEN {middle} - 1 AND {middle} + 1"


def ordering(choose, columns, count):
    return ", ".join(column.sql + choose.one_of(DIRECTIONS) for column in choose.some_of(columns, count))


def total_ordering(choose, columns):
    """Only rows that are equal in every column tie."""
    return ordering(choose.branch("ordering"), columns, len(columns))
