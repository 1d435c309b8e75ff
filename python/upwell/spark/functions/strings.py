"""Strings. The functions that take arrays too, such as concat and reverse, are here."""

from functools import partial

from pyspark.sql.types import ArrayType

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit, unified
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.arrays import array_join, array_of
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_bytes, as_int, as_text, called, define, fill, fill_as
from upwell.spark.typed import Typed, bound, converted, failure, literal, shared

_ONE, _SPACE, _REST, _MINUS_ONE = literal(1), literal(" "), literal(2**31 - 1), literal(-1)
_TEXTS = ArrayType(t.STRING)
# DuckDB changes the case of one character into one. These become several.
_LONG_CAPITALS = "ßﬀﬁﬂﬃﬄﬅﬆŉǰΐΰև"
_LOWER = (
    r"lower(CASE WHEN strlen($0) = length($0) THEN $0 "
    r"ELSE regexp_replace(replace($0, 'İ', 'i' || chr(775)), '(\pL)Σ(\PL|$)', '\1ς\2', 'g') END)"
)


def _only_text(value: Typed) -> Typed:
    """For a function that in Spark works on the bytes of a binary value."""
    if value.type == t.BINARY:
        raise UnsupportedError(f"this function of the binary value {value.label}")
    return as_text(value)


def _upper() -> str:
    sql = "$0"
    for small in _LONG_CAPITALS:
        sql = f"replace({sql}, '{small}', '{small.upper()}')"
    return f"upper(CASE WHEN strlen($0) = length($0) THEN $0 ELSE {sql} END)"


def _bytes_of(value: Typed) -> Typed:
    return value if value.type == t.BINARY else as_bytes(as_text(value))


define("upper ucase", _upper(), t.STRING, t.STRING)
define("lower lcase", _LOWER, t.STRING, t.STRING)
define("octet_length", "octet_length($0)", t.INT, _bytes_of)
define("bit_length", "octet_length($0) * 8", t.INT, _bytes_of)
define("contains", "contains($0, $1)", t.BOOLEAN, _only_text, _only_text)
define("startswith", "starts_with($0, $1)", t.BOOLEAN, _only_text, _only_text)
define("endswith", "ends_with($0, $1)", t.BOOLEAN, _only_text, _only_text)
define("instr", "instr($0, $1)", t.INT, t.STRING, t.STRING)
define("replace", "replace($0, $1, $2)", t.STRING, t.STRING, t.STRING, t.STRING, defaults=[""])
define("translate", "translate($0, $1, $2)", t.STRING, t.STRING, t.STRING, t.STRING)
define("repeat", "repeat($0, $1)", t.STRING, t.STRING, t.INT)
define("space", "repeat(' ', $0)", t.STRING, t.INT)
define("left", "left($0, CASE WHEN $1 < 0 THEN 0 ELSE $1 END)", t.STRING, _only_text, t.INT)
define("right", "right($0, CASE WHEN $1 < 0 THEN 0 ELSE $1 END)", t.STRING, t.STRING, t.INT)
define("ascii", "ascii($0)", t.INT, t.STRING)
define("chr char", "CASE WHEN $0 < 0 THEN '' ELSE chr(CAST($0 % 256 AS INTEGER)) END", t.STRING, t.LONG)
define(
    "find_in_set",
    "CASE WHEN $0 || $1 IS NOT NULL THEN coalesce(list_position(string_split($1, ','), $0), 0) END",
    *(t.INT, t.STRING, t.STRING),
)
define(
    "split_part",
    f"CASE WHEN $2 = 0 THEN {failure('[INVALID_INDEX_OF_ZERO] The first part has the index 1.')} "
    "WHEN $0 || $1 || $2 IS NULL THEN NULL WHEN $1 <> '' THEN split_part($0, $1, $2) "
    "WHEN abs($2) = 1 THEN $0 ELSE '' END",
    *(t.STRING, t.STRING, t.STRING, t.INT),
)
for _side in ("lpad", "rpad"):
    define(
        _side,
        f"{_side}($0, CAST(CASE WHEN $2 = '' AND $1 > length($0) THEN length($0) ELSE $1 END AS INTEGER), $2)",
        *(t.STRING, _only_text, t.INT, _only_text),
        defaults=[" "],
    )


@scalar("length", "len", "char_length", "character_length")
def length(value: Typed) -> Typed:
    if value.type == t.BINARY:
        return fill_as("octet_length($0)", t.INT, value)
    return fill_as("length($0)", t.INT, as_text(value))


def _trim(function: str, side: str, first: Typed, second: Typed | None = None) -> Typed:
    """The characters to remove come first."""
    if second is None:
        return fill(f"{function}($0, ' ')", t.STRING, as_text(first))
    result = fill(f"{function}($0, $1)", t.STRING, as_text(second), as_text(first))
    return result.labelled(f"TRIM({side} {first.label} FROM {second.label})")


for _function, _side in (("trim", "BOTH"), ("ltrim", "LEADING"), ("rtrim", "TRAILING")):
    scalar(_function)(partial(_trim, _function, _side))


@scalar("btrim")
def trim_both(text: Typed, characters: Typed = _SPACE) -> Typed:
    return fill("trim($0, $1)", t.STRING, _only_text(text), _only_text(characters))


@scalar("substring", "substr")
def substring(text: Typed, start: Typed, count: Typed = _REST) -> Typed:
    values = _only_text(text), implicit(start, t.LONG), implicit(count, t.LONG)
    if isinstance(start.value, int) and isinstance(count.value, int) and start.value > 0 <= count.value:
        sql = "substring($0, $1, $2)"
    else:
        first = "CASE WHEN $1 < 0 THEN length($0) + $1 + 1 WHEN $1 = 0 THEN 1 ELSE $1 END"
        taken = f"greatest($2 + least({first} - 1, 0), 0)"
        sql = f"CASE WHEN $1 + $2 IS NOT NULL THEN substring($0, greatest({first}, 1), {taken}) END"
    return called(fill(sql, t.STRING, *values), text, start, count)


@scalar("substring_index")
def substring_index(text: Typed, separator: Typed, count: Typed) -> Typed:
    """Occurrences of the separator may overlap."""
    places = "list_filter(range(1, length($0) + 1), lambda place: substring($0, place, length($1)) = $1)"
    sql = (
        "CASE WHEN $0 || $1 || $2 IS NULL THEN NULL WHEN $1 = '' OR $2 = 0 THEN '' WHEN $3 IS NULL THEN $0 "
        "WHEN $2 > 0 THEN left($0, $3 - 1) ELSE substring($0, $3 + length($1)) END"
    )

    def cut(whole: Typed, mark: Typed) -> Typed:
        place = fill(f"list_extract({places}, $2)", t.LONG, whole, mark, as_int(count))
        return bound(place, lambda once: fill(sql, t.STRING, whole, mark, as_int(count), once))

    return bound(as_text(text), lambda whole: shared(as_text(separator), partial(cut, whole)))


@scalar("locate", "position")
def locate(sought: Typed, text: Typed, start: Typed = _ONE) -> Typed:
    found = "instr(substring($1, $2), $0)"
    sql = (
        "CASE WHEN $2 IS NULL THEN 0 WHEN $0 || $1 IS NULL THEN NULL WHEN $2 < 1 THEN 0 WHEN $0 = '' THEN 1 "
        f"WHEN {found} = 0 THEN 0 ELSE {found} + $2 - 1 END"
    )
    return called(fill_as(sql, t.INT, as_text(sought), as_text(text), as_int(start)), sought, text, start)


@scalar("overlay")
def overlay(text: Typed, insert: Typed, start: Typed, count: Typed = _MINUS_ONE) -> Typed:
    at, new = as_int(start), _only_text(insert)
    resumes = fill_as("$0 + CASE WHEN $1 < 0 THEN length($2) ELSE $1 END", t.INT, at, as_int(count), new)
    result = concat(substring(text, _ONE, fill("($0 - 1)", t.INT, at)), new, substring(text, resumes))
    return called(result, text, insert, start, count)


@scalar("concat")
def concat(*values: Typed) -> Typed:
    if any(isinstance(value.type, ArrayType) for value in values):
        parts = unified(values)
    elif values and all(value.type == t.BINARY for value in values):
        parts = list(values)
    else:
        parts = [as_text(value) for value in values or [literal("")]]
    # With a constant NULL, DuckDB's || has no type.
    return converted(" || ".join(part.sql for part in parts), parts[0].type)


@scalar("concat_ws")
def concat_with_separator(separator: Typed, *values: Typed) -> Typed:
    if not any(isinstance(value.type, ArrayType) for value in values):
        texts = [as_text(value).sql for value in (separator, *(values or [literal(None)]))]
        return Typed(f"concat_ws({', '.join(texts)})", t.STRING)
    lists = [implicit(one, _TEXTS) if isinstance(one.type, ArrayType) else array_of(as_text(one)) for one in values]
    return array_join(Typed(f"flatten([{', '.join(one.sql for one in lists)}])", _TEXTS), separator)


@scalar("reverse")
def reverse(value: Typed) -> Typed:
    """DuckDB's reverse keeps an accent with its letter, and Spark's does not."""
    if isinstance(value.type, ArrayType):
        return fill("list_slice($0, -1, 1, -1)", value.type, value)
    return array_join(reverse(fill("string_split($0, '')", _TEXTS, as_text(value))), literal(""))


@scalar("initcap")
def initcap(text: Typed) -> Typed:
    first = "CASE word[1] WHEN 'ß' THEN 'Ss' ELSE upper(word[1]) END"
    rest = _LOWER.replace("$0", "word") + "[2 + CAST(word[1] = 'İ' AS INTEGER):]"
    sql = f"list_transform(string_split($0, ' '), lambda word: {first} || {rest})"
    return bound(fill(sql, _TEXTS, as_text(text)), lambda words: array_join(words, _SPACE))


@scalar("elt")
def chosen_by_index(index: Typed, first: Typed, *others: Typed) -> Typed:
    error = failure("[INVALID_ARRAY_INDEX] The index of elt is out of bounds.")
    choices = array_of(*map(_only_text, (first, *others)))
    sql = f"CASE WHEN $0 NOT BETWEEN 1 AND {len(others) + 1} THEN {error} ELSE list_extract($1, $0) END"
    return fill(sql, t.STRING, as_int(index), choices)


@scalar("levenshtein")
def levenshtein(left: Typed, right: Typed) -> Typed:
    """DuckDB compares bytes, so each distinct character becomes one byte."""
    error = failure("levenshtein of more than 127 distinct characters is not supported.")
    alphabet = "list_sort(list_distinct(string_split($0 || $1, '')))"
    codes = "array_to_string(list_transform(range(1, 128), lambda code: chr(CAST(code AS INTEGER))), '')"
    a, b = (f"translate({text}, array_to_string({alphabet}, ''), {codes})" for text in ("$0", "$1"))
    sql = (
        "CASE WHEN strlen($0 || $1) = length($0 || $1) THEN levenshtein($0, $1) "
        f"WHEN len({alphabet}) > 127 THEN {error} ELSE levenshtein({a}, {b}) END"
    )
    return fill_as(sql, t.INT, as_text(left), as_text(right))
