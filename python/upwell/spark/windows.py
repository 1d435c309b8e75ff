"""What follows OVER."""

from collections.abc import Sequence

from pyspark.sql.types import NumericType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.casts import cast
from upwell.spark.errors import AnalysisError
from upwell.spark.rows import Order, order_by
from upwell.spark.typed import Typed

_RUNNING = "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
_WHOLE = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
_RANKS = ("row_number", "rank", "dense_rank", "percent_rank", "ntile")
_FRAMELESS = (*_RANKS, "cume_dist", "lag", "lead")


def describe(
    function: str, over: tree.Over, partition: Sequence[Typed], order: Order, distances: Sequence[Typed | None]
) -> tuple[str, str]:
    """The window as SQL, and as Spark spells it in a column's name."""
    if not order and function in (*_FRAMELESS, "nth_value"):
        raise AnalysisError(f"the window of {function} needs an order")
    sql = "PARTITION BY " + ", ".join(key.sql for key in partition) if partition else ""
    label = "PARTITION BY " + ", ".join(key.label for key in partition) if partition else ""
    sql += order_by(order)
    label += order_by([(Typed(key.label, key.type), direction) for key, direction in order])
    if not over.bounds:
        frame = f"ROWS {_RUNNING}" if function in _RANKS else f"RANGE {_RUNNING}" if order else _WHOLE
        return sql.strip(), f"{label} {frame}".strip()
    ends = [_end(over, bound, distance, order) for bound, distance in zip(over.bounds, distances, strict=True)]
    if function not in _FRAMELESS:
        sql += f" {over.unit} BETWEEN {ends[0][0]} AND {ends[1][0]}"
    return sql.strip(), f"{label} {over.unit} BETWEEN {ends[0][1]} AND {ends[1][1]}".strip()


def _end(over: tree.Over, bound: tree.Bound, distance: Typed | None, order: Order) -> tuple[str, str]:
    if distance is None:
        text = bound.side if bound.side == "CURRENT ROW" else f"UNBOUNDED {bound.side}"
        return text, text
    if over.unit == "RANGE":
        if len(order) != 1:
            raise AnalysisError("a RANGE frame with a distance needs exactly one key in its order")
        key = order[0][0]
        if isinstance(key.type, NumericType):
            distance = cast(distance, key.type)
        elif key.type == t.DATE and isinstance(distance.type, NumericType):
            distance = Typed(f"to_days({cast(distance, t.INT).sql})", t.DAY_TIME, distance.label)
        elif not isinstance(distance.type, t.INTERVALS):
            raise AnalysisError(
                f"a RANGE frame over a {key.type.simpleString()} cannot have the distance {distance.label}"
            )
    return f"{distance.sql} {bound.side}", f"{distance.label} {bound.side}"
