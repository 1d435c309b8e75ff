"""The operators that remember something of a stream from one run to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from pyspark.sql.types import StructField

from upwell.pipelines.frames import columns_of, filtered, find_column, over, renamed, selected, with_distinct_names
from upwell.pipelines.plans import Draft, Settled, is_stream
from upwell.spark import AnalysisError, Frame, TimeWindow, Typed, UnsupportedError, quote_name, quote_value, to_duckdb
from upwell.spark import datatypes as t
from upwell.spark.frame import Column, ColumnNote, Visibility
from upwell.spark.host import WINDOW_END
from upwell.spark.typed import literal

type Operator = Callable[[Frame], Frame]

_UNUSED = "__unused"


@dataclass(frozen=True)
class Watermark(ColumnNote):
    delay: timedelta


def watermark(draft: Draft, frame: Frame, column: str, delay: timedelta) -> Frame:
    time = find_column(frame, column)
    if time is None or time.type not in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        raise AnalysisError(f"a watermark needs a column of timestamps, and {column} is not one")
    name = draft.state_name("watermark", frame.sql)
    marked = filtered(frame, f"stream_watermark({quote_value(name)}, {_instant(time.sql)}, {quote_value(delay)})")
    return replace(marked, notes=(*marked.notes, Watermark(column, delay)))


def drop_duplicates(draft: Draft, frame: Frame, keys: Sequence[str], *, within_watermark: bool) -> Frame:
    mark = next((mark for mark in _watermarks(frame) if find_column(frame, mark.column)), None)
    if within_watermark and mark is None:
        raise AnalysisError("dropDuplicatesWithinWatermark needs a watermark on one of the stream's columns")
    expires = _instant("NULL")
    if mark:
        time = _instant(quote_name(mark.column))
        frame = filtered(frame, f"stream_on_time({time})")
        if within_watermark:
            expires = f"{time} + {quote_value(mark.delay)}"
        elif mark.column.lower() in map(str.lower, keys):
            expires = time
    key = f"row({', '.join(map(quote_name, keys))})"
    name = draft.state_name("seen", f"{key} {frame.sql}")
    return filtered(frame, f"stream_first_seen({quote_value(name)}, {key}, {expires})")


def join(draft: Draft, left: Frame, right: Frame, kind: str, apply: Callable[[Frame, Frame], Frame]) -> Frame:
    if is_stream(left) and is_stream(right):
        return apply(settle(draft, left), settle(draft, right))
    if kind not in ("inner", "cross", *(("left", "semi", "anti") if left.is_streaming else ("right",))):
        raise UnsupportedError(f"a {kind} join with a stream on the {'left' if left.is_streaming else 'right'}")
    return apply(left, right)


def aggregate(draft: Draft, frame: Frame, window: TimeWindow | None, apply: Operator) -> Frame:
    inputs = _Inputs(frame, apply)
    if window and _is_watermarked(frame, window):
        return _aggregate_windows(draft, inputs, window, apply)
    return apply(inputs.restored(settle(draft, inputs.stored).sql))


def settle(draft: Draft, frame: Frame) -> Frame:
    """Every row that the stream has had."""
    if not frame.is_streaming:
        return frame
    rows = with_distinct_names(frame)
    table = draft.hide(draft.state_name("state", rows.sql), rows)
    return renamed(Frame.of_table(table.sql, rows.fields, notes=(Settled(),)), frame.schema.names)


class _Inputs:
    """The columns that an operator reads, which are all that is stored of its stream."""

    def __init__(self, frame: Frame, apply: Operator) -> None:
        self._names = frame.schema.names
        self._frame = with_distinct_names(frame)
        used = columns_of(self._frame)
        if self._frame.schema.names == self._names:
            # Some subqueries pass on every column, so one that is used has more mentions than one that cannot be.
            probe = apply(Frame.of_table("probe", frame.fields, hidden=[StructField(_UNUSED, t.INT)])).sql
            used = {name: value for name, value in used.items() if probe.count(value.sql) > probe.count(_UNUSED)}
        self.stored = selected(self._frame, (used or {"__row": literal(True)}).items())

    def restored(self, query: str) -> Frame:
        """From a query of the stored columns."""
        stored = columns_of(self.stored)
        columns = (
            Column(name, stored.get(field.name) or literal(None, field.dataType))
            for name, field in zip(self._names, self._frame.fields, strict=True)
        )
        return Frame(f"({query})", tuple(columns), notes=(Settled(),), is_sealed=True)


def _aggregate_windows(draft: Draft, inputs: _Inputs, window: TimeWindow, apply: Operator) -> Frame:
    """One table has a row for each input of each open window, and one for each result of a closed window."""
    time = find_column(inputs.stored, window.time_column or "")
    assert time is not None
    end = StructField(WINDOW_END, time.type)

    def aggregated(rows: str) -> Frame:
        frame = inputs.restored(f"FROM {rows}")
        ends = Column(end.name, Typed(quote_name(end.name), time.type), visibility=Visibility.HIDDEN)
        return apply(frame.with_columns((*frame.columns, ends)))

    fields = [*inputs.stored.fields, end]
    spread = f"SELECT *, unnest({_window_ends(time, window)}) AS {WINDOW_END} FROM ({inputs.stored.sql})"
    arriving = filtered(over(inputs.stored, spread, fields), f"stream_on_time({_instant(WINDOW_END)})")
    closing = aggregated(f"stream_closed({quote_value(WINDOW_END)}, CAST(NULL AS {to_duckdb(arriving.schema)}))")
    results = renamed(closing, [f"__result_{at}" for at in range(len(closing.fields))])
    state = over(arriving, f"({arriving.sql}) UNION ALL BY NAME ({results.sql})", fields + results.fields)
    table = draft.hide(draft.state_name("state", state.sql), state).sql

    still_open = aggregated(f"{table} WHERE {WINDOW_END} IS NOT NULL")
    closed = f"SELECT {', '.join(results.schema.names)} FROM {table} WHERE {WINDOW_END} IS NULL"
    both = f"{closed} UNION ALL ({still_open.sql})"
    return renamed(Frame.of_query(both, results.fields, notes=(Settled(),)), closing.schema.names)


def _window_ends(time: Typed, window: TimeWindow) -> str:
    """A list, which is NULL for a NULL time."""
    length, slide, offset = (
        span // timedelta(microseconds=1) for span in (window.duration, window.slide, window.offset)
    )
    now = f"epoch_us({time.sql})"
    last_start = f"{now} - (({now} - ({offset})) % {slide} + {slide}) % {slide}"
    make = "make_timestamptz" if time.type == t.TIMESTAMP else "make_timestamp"
    return f"list_transform(range({last_start} + {length}, {now}, -{slide}), lambda __end: {make}(__end))"


def _is_watermarked(frame: Frame, window: TimeWindow) -> bool:
    columns = [mark.column for mark in _watermarks(frame)]
    if (window.time_column or "").lower() in map(str.lower, columns):
        return True
    if columns and not any(find_column(frame, column) for column in columns):
        raise UnsupportedError(f"a window after the watermark's column {columns[0]} was dropped")
    return False


def _watermarks(frame: Frame) -> list[Watermark]:
    return [note for note in reversed(frame.notes) if isinstance(note, Watermark)]


def _instant(sql: str) -> str:
    return f"CAST({sql} AS TIMESTAMPTZ)"
