"""Regular expressions and LIKE."""

import re
from functools import partial

from pyspark.sql.types import ArrayType

from upwell.spark import datatypes as t
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.java_regex import LINE_ENDS, Regex, translate_regex
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_text, called, fill, fill_as
from upwell.spark.typed import Typed, bound, failure, literal

_TEXTS = ArrayType(t.STRING)
_ONE, _NO_LIMIT, _BACKSLASH = literal(1), literal(-1), literal("\\")
_LAST_NAMEABLE_GROUP = 9
_REFERENCE = re.compile(r"\\(.)|\$(\d)|\$\{(\w+)\}|(.)", re.DOTALL)


def _regex(pattern: Typed) -> Regex:
    return translate_regex(pattern.constant(str, "a regular expression"))


def _nonempty_regex(pattern: Typed) -> Regex:
    """For a search that goes on after a match. Java and RE2 go on differently after an empty one."""
    if (regex := _regex(pattern)).may_be_empty:
        raise UnsupportedError(f"repeating the regular expression {pattern.value!r}, which can match an empty string,")
    return regex


def _group(regex: Regex, index: Typed) -> int:
    number = index.constant(int, "the group of a regular expression")
    if not 0 <= number <= len(regex.groups):
        raise AnalysisError(f"the regular expression has no group {number}")
    return _nameable(number)


def _searched(text: Typed, regex: Regex, *, can_take_line_end: bool = True) -> Typed:
    """The text, which fails the query if a $ would match elsewhere in it than in Java."""
    if not regex.has_inner_dollar and (can_take_line_end or not regex.takes_line_end):
        return as_text(text)
    error = failure("This use of $ in a regular expression is not supported on a text that ends with a line break.")
    sql = f"CASE WHEN regexp_matches($0, '[{LINE_ENDS}]$') THEN {error} ELSE $0 END"
    return fill(sql, t.STRING, as_text(text))


def _matches(name: str, text: Typed, pattern: Typed) -> Typed:
    regex = _regex(pattern)
    result = fill("regexp_matches($0, $1)", t.BOOLEAN, _searched(text, regex), literal(regex.text))
    return called(result, text, pattern, name=name)


for _name in ("rlike", "regexp", "regexp_like"):
    scalar(_name)(partial(_matches, _name.upper()))


@scalar("regexp_extract")
def regexp_extract(text: Typed, pattern: Typed, index: Typed = _ONE) -> Typed:
    regex = _regex(pattern)
    sql = f"regexp_extract($0, $1, {_group(regex, index)})"
    if index.value == 0 and regex.takes_line_end:
        sql = f"left({sql}, length({sql}) - length(regexp_extract($0, $1, {len(regex.groups) + 1})))"
    return called(fill(sql, t.STRING, _searched(text, regex), literal(regex.text)), text, pattern, index)


@scalar("regexp_extract_all")
def regexp_extract_all(text: Typed, pattern: Typed, index: Typed = _ONE) -> Typed:
    regex = _nonempty_regex(pattern)
    sql = f"list_transform(regexp_extract_all($0, $1, {_group(regex, index)}), lambda found: coalesce(found, ''))"
    searched = _searched(text, regex, can_take_line_end=index.value != 0)
    return called(fill(sql, _TEXTS, searched, literal(regex.text)), text, pattern, index)


@scalar("regexp_substr")
def regexp_substr(text: Typed, pattern: Typed) -> Typed:
    return fill("nullif($0, '')", t.STRING, regexp_extract(text, pattern, literal(0)))


@scalar("regexp_count")
def regexp_count(text: Typed, pattern: Typed) -> Typed:
    return fill_as("len($0)", t.INT, regexp_extract_all(text, pattern, literal(0)))


def _nameable(group: int) -> int:
    if group > _LAST_NAMEABLE_GROUP:
        raise UnsupportedError("a regular expression with so many groups")
    return group


def _rewrite(replacement: str, regex: Regex) -> str:
    def rewritten(part: re.Match[str]) -> str:
        if part[1] or (part[4] and part[4] not in "$\\"):
            return (part[1] or part[4]).replace("\\", "\\\\")
        number = (
            int(part[2]) if part[2] else regex.groups.index(part[3]) + 1 if part[3] in {*regex.groups} - {None} else -1
        )
        if not 0 <= number <= len(regex.groups):
            raise AnalysisError(f"the replacement {replacement!r} names a group that does not exist")
        _nameable(len(regex.groups))
        return f"\\{number}"

    return _REFERENCE.sub(rewritten, replacement)


@scalar("regexp_replace")
def regexp_replace(text: Typed, pattern: Typed, replacement: Typed, position: Typed = _ONE) -> Typed:
    if position.constant(int, "the position of regexp_replace") != 1:
        raise UnsupportedError("regexp_replace with a position")
    regex = _regex(pattern)
    rewrite = _rewrite(replacement.constant(str, "the replacement of regexp_replace"), regex)
    # An empty match does no harm if nothing replaces it, or if it can only be at the start.
    if rewrite and not re.fullmatch(r"\^[^|]*", str(pattern.value)):
        regex = _nonempty_regex(pattern)
    if regex.takes_line_end:
        rewrite += f"\\{_nameable(len(regex.groups) + 1)}"
    arguments = _searched(text, regex), literal(regex.text), literal(rewrite)
    result = fill("regexp_replace($0, $1, $2, 'g')", t.STRING, *arguments)
    return called(result, text, pattern, replacement, position)


@scalar("split")
def split(text: Typed, pattern: Typed, limit: Typed = _NO_LIMIT) -> Typed:
    most = limit.constant(int, "the limit of split")
    if pattern.value == "" and most <= 0:
        return called(fill("string_split($0, '')", _TEXTS, as_text(text)), text, pattern, limit)
    regex = _nonempty_regex(pattern)
    if regex.is_anchored:
        raise UnsupportedError(f"splitting at {pattern.value!r}, which has an anchor,")
    if most <= 0:
        result = fill("string_split_regex($0, $1)", _TEXTS, as_text(text), literal(regex.text))
    else:
        head = literal(f"^(?:(?s:.*?)(?:{regex.text})){{{most - 1}}}")
        parts = "string_split_regex($0, $1)"
        limited = f"{parts}[:{most - 1}] || [regexp_replace($0, $2, '')]"
        sql = f"CASE WHEN len({parts}) > {most} THEN {limited} ELSE {parts} END"
        result = bound(as_text(text), lambda whole: fill(sql, _TEXTS, whole, literal(regex.text), head))
    return called(result, text, pattern, limit)


def _like(operator: str, text: Typed, pattern: Typed, escape: Typed = _BACKSLASH) -> Typed:
    mark = escape.constant(str, "the escape character of LIKE")
    if len(mark) != 1:
        raise AnalysisError("the escape of LIKE must be one character")
    clause = " ESCAPE $2"
    if isinstance(pattern.value, str):
        if any(after not in ("%", "_", mark) for after in re.findall(f"(?s){re.escape(mark)}(.?)", pattern.value)):
            raise AnalysisError(f"the pattern {pattern.value!r} has a misplaced escape character")
        clause *= mark in pattern.value
    result = fill(f"($0 {operator} $1{clause})", t.BOOLEAN, as_text(text), as_text(pattern), escape)
    if operator == "ILIKE":
        return called(result, text, pattern)
    return result.labelled(f"{text.label} LIKE {pattern.label}" + f" ESCAPE '{mark}'" * (mark != "\\"))


scalar("like")(partial(_like, "LIKE"))
scalar("ilike")(partial(_like, "ILIKE"))
