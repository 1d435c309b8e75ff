"""Values as text for people to read."""

import re

from pyspark.sql.types import IntegralType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import mismatch, numeric
from upwell.spark.decimals import bounded
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.rounding import round_number
from upwell.spark.functions.strings import concat
from upwell.spark.functions.templates import as_text, fill
from upwell.spark.typed import Typed, literal

_SPECIFIER = re.compile(r"%(-|0|,)?([1-9]\d*)?(?:\.(\d+))?(.?)|[^%]+", re.DOTALL)


@scalar("format_number")
def format_number(value: Typed, scale: Typed) -> Typed:
    if scale.type == t.STRING:
        raise UnsupportedError("format_number with a pattern")
    number, places = numeric(value), scale.constant(int, "the places of format_number")
    if places < 0:
        return cast(literal(None), t.STRING)
    if number.type in (t.FLOAT, t.DOUBLE):
        sql = f"replace(replace(format('{{:,.{places}f}}', $0), 'nan', 'NaN'), 'inf', '∞')"
        return fill(sql, t.STRING, cast(number, t.DOUBLE))
    digits = fill("ltrim($0, '-')", t.STRING, as_text(round_number(True, number, scale)))
    whole = "format('{:,}', CAST(split_part($0, '.', 1) AS HUGEINT))"
    fraction = f" || '.' || rpad(split_part($0, '.', 2), {places}, '0')" if places else ""
    return fill(f"(CASE WHEN $1 < 0 THEN '-' ELSE '' END || {whole}{fraction})", t.STRING, digits, number)


def _formatted(specifier: re.Match[str], value: Typed) -> Typed:
    flag, width, places, letter = (part or "" for part in specifier.groups())
    if letter == "s" and flag in ("", "-") and not places:
        if value.type in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ, t.BINARY):
            raise UnsupportedError(f"%s of a {value.type.simpleString()}")
        text = as_text(value)
    elif letter == "d" and not places:
        if not isinstance(value.type, IntegralType):
            raise mismatch(value, "a whole number")
        text = fill("printf($1, $0)", t.STRING, value, literal({"0": f"%0{width}d", ",": "%,d"}.get(flag, "%d")))
    elif letter == "f" and flag in ("", "-") and value.type in (t.FLOAT, t.DOUBLE):
        # Java rounds the shortest spelling half up, and spells a NULL as it would the text "null".
        number, scale = cast(value, t.DOUBLE), int(places or 6)
        digits = "CASE WHEN $0 < 0 THEN '-' ELSE '' END || ltrim($1, '-')"
        sql = f"CASE WHEN $0 IS NULL THEN '{'null'[:scale]}' WHEN isfinite($0) THEN {digits} ELSE $2 END"
        text = fill(sql, t.STRING, number, as_text(cast(number, bounded(t.MAX_PRECISION, scale))), as_text(number))
    else:
        raise UnsupportedError(f"the format {specifier[0]} of a {value.type.simpleString()}")
    text = fill("coalesce($0, 'null')", t.STRING, text)
    padding = f"repeat(' ', {width} - length($0))"
    return fill(f"($0 || {padding})" if flag == "-" else f"({padding} || $0)", t.STRING, text) if width else text


@scalar("format_string", "printf")
def format_string(pattern: Typed, *values: Typed) -> Typed:
    parts, unused = [], list(values)
    for specifier in _SPECIFIER.finditer(pattern.constant(str, "the format of format_string")):
        if specifier[4] is None or specifier[0] in ("%%", "%n"):
            parts.append(literal({"%%": "%", "%n": "\n"}.get(specifier[0], specifier[0])))
        elif unused:
            parts.append(_formatted(specifier, unused.pop(0)))
        else:
            raise AnalysisError(f"the format {specifier[0]} has no argument")
    return concat(*parts)
