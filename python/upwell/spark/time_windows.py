"""`window()`, which puts each row in the tumbling or sliding windows that hold its time."""

from collections.abc import Sequence
from datetime import timedelta

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit
from upwell.spark.errors import AnalysisError
from upwell.spark.functions.registry import scalar
from upwell.spark.host import TimeWindow
from upwell.spark.intervals import parse_duration
from upwell.spark.layers import Layers
from upwell.spark.nested import follow
from upwell.spark.typed import Typed, packed, shared

_MICROSECOND = timedelta(microseconds=1)


def window_of(column: str | None, durations: Sequence[Typed]) -> TimeWindow:
    if not 1 <= len(durations) <= 3:
        raise AnalysisError("window takes a time, a duration, and perhaps a slide and a start")
    duration, *rest = (parse_duration(text.constant(str, "a duration of window")) for text in durations)
    slide, offset = (*rest, *(duration, timedelta())[len(rest) :])
    if not abs(offset) < slide <= duration:
        raise AnalysisError("the slide of a window must be longer than its start, and at most its duration")
    return TimeWindow(column, duration, slide, offset)


@scalar("window_time")
def window_time(window: Typed) -> Typed:
    end = follow(window, ("end",))
    return Typed(f"({end.sql} - to_microseconds(1))", end.type)


def time_window(layers: Layers, arguments: Sequence[Typed], given_end: Typed | None) -> Typed:
    """A row with no time is in no window, and is dropped. With `given_end`, the host has chosen each row's window."""
    window, time = window_of(None, arguments[1:]), arguments[0]
    if getattr(time.type, "names", None) == ["start", "end"]:
        time = window_time(time)
    elif time.type != t.TIMESTAMP_NTZ:
        time = implicit(time, t.TIMESTAMP)
    duration, slide, offset = (span // _MICROSECOND for span in (window.duration, window.slide, window.offset))
    micros = Typed(f"epoch_us({time.sql})", t.LONG)
    make = "make_timestamptz" if time.type == t.TIMESTAMP else "make_timestamp"

    def last_start(at: Typed) -> Typed:
        return Typed(f"({at.sql} - (({at.sql} - ({offset})) % {slide} + {slide}) % {slide})", t.LONG)

    def starting_at(start: Typed) -> Typed:
        ends = {"start": start.sql, "end": f"{start.sql} + {duration}"}
        return packed((name, Typed(f"{make}({sql})", time.type)) for name, sql in ends.items())

    if given_end:
        return starting_at(Typed(f"(epoch_us({given_end.sql}) - {duration})", t.LONG)).labelled("window")
    if slide == duration:
        layers.filters.append(f"({time.sql} IS NOT NULL)")
        return shared(shared(micros, last_start), starting_at).labelled("window")
    starts = shared(micros, lambda at: Typed(f"range({last_start(at).sql}, {at.sql} - {duration}, -{slide})", t.LONG))
    return starting_at(Typed(layers.shared_rows(starts.sql), t.LONG)).labelled("window")
