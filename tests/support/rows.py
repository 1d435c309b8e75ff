"""Printing rows, and comparing them as multisets."""

import math
from collections import Counter
from datetime import UTC, datetime

SHOWN_ROWS = 10


def render_value(value):
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case "":
            return "(empty)"
        case list() | tuple():
            return f"[{', '.join(map(render_value, value))}]"
        case dict():
            return "{" + ", ".join(f"{render_value(key)}: {render_value(item)}" for key, item in value.items()) + "}"
        case _:
            return str(value)


def render_row(row):
    return " | ".join(map(render_value, row))


def difference(got, want):
    """How two multisets of rows differ, or None. Floats agree to nine digits; everything else exactly."""
    got_counts, want_counts = Counter(map(_hashable, got)), Counter(map(_hashable, want))
    if got_counts == want_counts:
        return None
    missing = list((want_counts - got_counts).elements())
    extra = []
    for row in (got_counts - want_counts).elements():
        match = next((index for index, other in enumerate(missing) if _close(row, other)), None)
        if match is None:
            extra.append(row)
        else:
            del missing[match]
        if len(extra) > SHOWN_ROWS:
            break
    if not extra and not missing:
        return None
    lines = [f"{len(got)} rows, want {len(want)}"]
    lines += [f"  extra:   {render_row(row)}" for row in extra[:SHOWN_ROWS]]
    lines += [f"  missing: {render_row(row)}" for row in missing[:SHOWN_ROWS]]
    return "\n".join(lines)


def _hashable(value):
    kind = type(value)
    if kind is tuple or kind is list:
        return tuple(map(_hashable, value))
    if kind is dict:
        return tuple(sorted(map(_hashable, value.items()), key=lambda item: str(item[0])))
    if kind is float and math.isnan(value):
        return "nan"
    if kind is datetime and value.tzinfo:
        return value.astimezone(UTC)
    return value


def _close(a, b):
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_close, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)
    return a == b
