"""Aggregate and window calls whose results do not depend on the order in which rows arrive."""

from fuzz.expressions import DIRECTIONS, column_as, expression, ordering, predicate, total_ordering
from fuzz.values import NUMBERS, Column, Kind, joined, of_kind, rounded

SAME = None  # the kind of {x}

# {x} and {y} are of any kind, {n} and {m} numbers, {i} an integer, {s} text and {b} a boolean. The result of a
# template with {n} and SAME has the kind of {n}.
COMMON_AGGREGATES = [
    ("count(*)", Kind.INT),
    ("sum({n})", SAME),
    ("min({x})", SAME),
    ("max({x})", SAME),
    ("count({x})", Kind.INT),
    ("count(DISTINCT {x})", Kind.INT),
]
RARE_AGGREGATES = [
    ("sum(DISTINCT {n})", SAME),
    ("count_if({b})", Kind.INT),
    ("bool_and({b})", Kind.BOOL),
    ("bool_or({b})", Kind.BOOL),
    ("bit_and({i})", Kind.INT),
    ("bit_or({i})", Kind.INT),
    ("bit_xor({i})", Kind.INT),
    ("quantile_disc({x}, 0.4)", SAME),
    ("regr_count({n}, {m})::BIGINT", Kind.INT),
    ("arg_max({x}, ({y}, {x}))", SAME),
    ("arg_min({x}, ({y}, {x}))", SAME),
    ("any_value({x} ORDER BY {y}, {x})", SAME),
    ("string_agg({s}, ',' ORDER BY {y}, {s})", Kind.TEXT),
    ("list({i}::INT ORDER BY {i} DESC)", Kind.LIST),
    ("list(DISTINCT {i}::INT ORDER BY {i}::INT)", Kind.LIST),
]
GROUP_ONLY_AGGREGATES = [
    ("first({x} ORDER BY {y} DESC, {x})", SAME),
    ("last({x} ORDER BY {x} NULLS FIRST)", SAME),
    ("max({i}::INT, 2)", Kind.LIST),
    ("mode({i} ORDER BY {i})", Kind.INT),
    ("histogram({i}::INT)", "map"),
    ("product(sign({i}))", Kind.DOUBLE),
    ("fsum({i})", Kind.DOUBLE),
]
INEXACT_AGGREGATES = [
    *["avg({n})"] * 6,
    "avg(DISTINCT {n})",
    "median({n})",
    "quantile_cont({i}, 0.25)",
    "mad({i})",
    "entropy({i})",
    *(f"{name}({{n}})" for name in ("var_pop", "var_samp", "stddev_pop", "stddev_samp", "sem")),
    *(f"{name}({{i}})" for name in ("skewness", "kurtosis")),
    *(f"{name}({{n}}, {{m}})" for name in ("covar_pop", "covar_samp", "corr", "regr_slope", "regr_sxy", "regr_avgx")),
]

# Of rows that tie, these give each the same value.
RANKS = ["rank()", "dense_rank()"]
INEXACT_RANKS = ["percent_rank()", "cume_dist()"]
POSITIONS = ["row_number()", "row_number()", "ntile(3)"]
NEIGHBOURS = ["lag({x})", "lead({x})", "lag({x}, 2, {x})", "lead({x} IGNORE NULLS)"]
FRAME_VALUES = ["first_value({x})", "last_value({x})", "nth_value({x}, 2)", "last_value({x} IGNORE NULLS)"]

BOUNDS = [
    "UNBOUNDED PRECEDING AND CURRENT ROW",
    "1 PRECEDING AND CURRENT ROW",
    "1 PRECEDING AND 1 FOLLOWING",
    "2 PRECEDING AND 1 PRECEDING",
    "1 FOLLOWING AND 2 FOLLOWING",
    "CURRENT ROW AND UNBOUNDED FOLLOWING",
    "UNBOUNDED PRECEDING AND 1 PRECEDING",
    "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
]
EXCLUSIONS = {"": 9, " EXCLUDE CURRENT ROW": 1, " EXCLUDE GROUP": 1, " EXCLUDE TIES": 1}


class Arguments(dict):
    """Chooses each argument of a template once."""

    def __init__(self, choose, columns):
        self.choose = choose
        self.columns = columns
        self.kinds = {}

    def __missing__(self, name):
        kind = {"i": Kind.INT, "s": Kind.TEXT, "b": Kind.BOOL}.get(name)
        if kind is None:
            candidates = self.columns if name in "xy" else of_kind(self.columns, *NUMBERS)
            kind = self.choose.one_of(candidates).kind if candidates else Kind.INT
        self.kinds[name] = kind
        self[name] = expression(self.choose, self.columns, kind)
        return self[name]


def call(choose, columns, template, kind=SAME):
    arguments = Arguments(choose, columns)
    sql = template.format_map(arguments)
    return Column(sql, kind or arguments.kinds.get("x") or arguments.kinds["n"])


def aggregate(choose, columns, over=""):
    choose = choose.branch("aggregate")
    family = choose.weighted({"common": 12, "inexact": 4, "rare": 4})
    if family == "inexact":
        template, kind = choose.one_of(INEXACT_AGGREGATES), "inexact"
    else:
        rare = RARE_AGGREGATES if over else RARE_AGGREGATES + GROUP_ONLY_AGGREGATES
        template, kind = choose.one_of(COMMON_AGGREGATES if family == "common" else rare)
    sql, kind = call(choose, columns, template, kind)
    if choose.chance(0.12):
        sql += f" FILTER ({predicate(choose, columns)})"
    sql += over
    if kind == "inexact":
        return Column(rounded(sql), Kind.INT)
    if kind == "map":
        return Column(f"map_values({sql})::INT[]", Kind.LIST)
    return Column(sql, kind)


def partition(choose, columns):
    keys = choose.some_of(columns, choose.weighted({0: 2, 1: 5, 2: 1}))
    return f"PARTITION BY {joined(keys)} " if keys else ""


def frame(choose, unit):
    return f" {unit} BETWEEN {choose.one_of(BOUNDS)}{choose.weighted(EXCLUSIONS)}"


def peer_window(choose, columns):
    """A call that treats rows which tie alike, so its order may leave ties."""
    choose = choose.branch("peer window")
    keys = partition(choose, columns)
    order = "ORDER BY " + ordering(choose, columns, 1 + choose.below(2))
    match choose.weighted({"whole": 3, "running": 3, "rank": 3, "inexact rank": 1, "range": 2, "groups": 1}):
        case "whole":
            return aggregate(choose, columns, f" OVER ({keys.strip()})")
        case "running":
            return aggregate(choose, columns, f" OVER ({keys}{order})")
        case "rank":
            return Column(f"{choose.one_of(RANKS)} OVER ({keys}{order})", Kind.INT)
        case "inexact rank":
            return Column(rounded(f"{choose.one_of(INEXACT_RANKS)} OVER ({keys}{order})"), Kind.INT)
        case "range":
            order = f"ORDER BY {column_as(choose, columns, Kind.INT)}{choose.one_of(DIRECTIONS)}"
            return aggregate(choose, columns, f" OVER ({keys}{order}{frame(choose, 'RANGE')})")
        case _:
            return aggregate(choose, columns, f" OVER ({keys}{order}{frame(choose, 'GROUPS')})")


def positional_window(choose, columns):
    """A call that tells rows apart by position. A SELECT may hold only one: two could pair duplicates either way."""
    choose = choose.branch("positional window")
    window = f"{partition(choose, columns)}ORDER BY {total_ordering(choose, columns)}"
    match choose.weighted({"position": 4, "neighbour": 3, "value": 2, "aggregate": 3}):
        case "position":
            return Column(f"{choose.one_of(POSITIONS)} OVER ({window})", Kind.INT)
        case "neighbour":
            return call(choose, columns, f"{choose.one_of(NEIGHBOURS)} OVER ({window})")
        case "value":
            return call(choose, columns, f"{choose.one_of(FRAME_VALUES)} OVER ({window}{frame(choose, 'ROWS')})")
        case _:
            return aggregate(choose, columns, f" OVER ({window}{frame(choose, 'ROWS')})")
