"""AUTO CDC. Every event is kept, and the target is a query over them, so the order of their arrival cannot matter."""

from collections.abc import Sequence

from pyspark.sql.types import StructField

from upwell.pipelines.definitions import Changes, Expression
from upwell.pipelines.errors import PipelineError
from upwell.pipelines.expectations import Resolve
from upwell.pipelines.frames import columns_of, find_column, over, selected
from upwell.spark import Frame, Typed, quote_name
from upwell.spark import datatypes as t
from upwell.spark.coercion import condition
from upwell.spark.typed import failure

_SEQUENCE, _IS_DELETE, _IS_TRUNCATE, _KEY = "__sequence", "__is_delete", "__is_truncate", "__key_"
_START, _END = "__START_AT", "__END_AT"


def events_of(source: Frame, changes: Changes, resolve: Resolve) -> Frame:
    """The columns of the target, and what the event does to which key and when."""
    if not changes.keys:
        raise PipelineError("AUTO CDC needs at least one key")
    if changes.history and changes.truncates is not None:
        raise PipelineError("truncates can be applied only to SCD type 1")
    if not changes.history and (changes.tracked is not None or changes.except_tracked):
        raise PipelineError("history is tracked only in SCD type 2")

    def flag(expression: Expression | None) -> Typed:
        sql = "false" if expression is None else f"coalesce({condition(resolve(source, expression)).sql}, false)"
        return Typed(sql, t.BOOLEAN)

    columns = columns_of(source)
    items = [(name, columns[name]) for name in _chosen(source, changes.columns, changes.except_columns, resolve)]
    items += [(f"{_KEY}{at}", resolve(source, key)) for at, key in enumerate(changes.keys)]
    sequence = resolve(source, changes.sequence_by)
    required = f"coalesce({sequence.sql}, {failure('an event of AUTO CDC has NULL as its place in the sequence')})"
    items += [(_SEQUENCE, Typed(required, sequence.type)), (_IS_DELETE, flag(changes.deletes))]
    if changes.truncates is not None:
        items.append((_IS_TRUNCATE, flag(changes.truncates)))
    return selected(source, items)


def apply_events(events: Frame, changes: Changes, resolve: Resolve) -> Frame:
    keys = ", ".join(name for name in events.schema.names if name.startswith(_KEY))
    fields = [
        field
        for field in events.fields
        if field.name not in (_SEQUENCE, _IS_DELETE, _IS_TRUNCATE) and not field.name.startswith(_KEY)
    ]
    rows = events.sql
    if find_column(events, _IS_TRUNCATE):
        rows = f"""FROM ({rows}) e
            WHERE NOT EXISTS (FROM ({rows}) cut WHERE cut.{_IS_TRUNCATE} AND cut.{_SEQUENCE} >= e.{_SEQUENCE})"""
    if changes.history or changes.ignore_null_updates:
        rows = _latest(rows, f"{keys}, {_SEQUENCE}")
    if changes.ignore_null_updates:
        rows = _with_nulls_filled(rows, keys, fields)
    if not changes.history:
        return over(events, f"FROM ({_latest(rows, keys)}) WHERE NOT {_IS_DELETE}", fields)
    tracked = _chosen(over(events, rows, fields), changes.tracked, changes.except_tracked, resolve)
    bounds = [StructField(name, events.schema[_SEQUENCE].dataType) for name in (_START, _END)]
    return over(events, _versions(rows, keys, tracked), fields + bounds)


def _chosen(
    frame: Frame, included: Sequence[Expression] | None, excluded: Sequence[Expression], resolve: Resolve
) -> list[str]:
    if included is not None and excluded:
        raise PipelineError("give either the columns to take or those to leave out, not both")
    names = {value.sql: name for name, value in columns_of(frame).items()}

    def name_of(column: Expression) -> str:
        value = resolve(frame, column)
        if value.sql not in names:
            raise PipelineError(f"{value.label} is not the name of a column")
        return names[value.sql]

    if included is not None:
        return [*map(name_of, included)]
    left_out = {*map(name_of, excluded)}
    return [name for name in names.values() if name not in left_out]


def _latest(rows: str, group: str) -> str:
    """Of two events at one place in the sequence, a delete wins."""
    order = f"{_SEQUENCE} DESC NULLS LAST, {_IS_DELETE} DESC NULLS LAST"
    return f"FROM ({rows}) QUALIFY row_number() OVER (PARTITION BY {group} ORDER BY {order}) = 1"


def _with_nulls_filled(rows: str, keys: str, fields: Sequence[StructField]) -> str:
    """A value carries over until the key is deleted."""
    names = [quote_name(field.name) for field in fields]
    filled = ", ".join(f"last_value({name} IGNORE NULLS) OVER life AS {name}" for name in names)
    return f"""SELECT * REPLACE ({filled})
        FROM (SELECT *, count(*) FILTER ({_IS_DELETE}) OVER ({_so_far(keys)}) AS __life FROM ({rows}))
        WINDOW life AS ({_so_far(f"{keys}, __life, {_IS_DELETE}")})"""


def _versions(rows: str, keys: str, tracked: Sequence[str]) -> str:
    """A version is a run of events that agree in the tracked columns, with the values of the last of them."""
    in_order = f"PARTITION BY {keys} ORDER BY {_SEQUENCE}"
    names = [_IS_DELETE, *map(quote_name, tracked)]
    differs = " OR ".join(f"{name} IS DISTINCT FROM lag({name}) OVER in_order" for name in names)
    return f"""SELECT *,
            max(CASE WHEN __opens THEN {_SEQUENCE} END) OVER ({_so_far(keys)}) AS {_START},
            lead({_SEQUENCE}) OVER in_order AS {_END}
        FROM (SELECT *, {differs} AS __opens FROM ({rows}) WINDOW in_order AS ({in_order}))
        WINDOW in_order AS ({in_order})
        QUALIFY NOT {_IS_DELETE} AND coalesce(lead(__opens) OVER in_order, true)"""


def _so_far(group: str) -> str:
    return f"PARTITION BY {group} ORDER BY {_SEQUENCE} ROWS UNBOUNDED PRECEDING"
