"""Bytes and numbers as digits."""

import re

from pyspark.sql.types import NumericType

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_bytes, as_text, define, fill
from upwell.spark.typed import Typed

_DIGITS = {2: ("0b", "[01]", "bin($0)"), 10: ("", "[0-9]", "CAST($0 AS VARCHAR)"), 16: ("0x", "[0-9a-fA-F]", "hex($0)")}

# Spark writes lines of 76 characters.
define(
    "base64",
    r"rtrim(regexp_replace(to_base64($0), '.{76}', '\0' || chr(13) || chr(10), 'g'), chr(13) || chr(10))",
    t.STRING,
    t.BINARY,
)
define("unhex", "CASE WHEN regexp_full_match($0, '[0-9a-fA-F]*') THEN unhex($0) END", t.BINARY, t.STRING)
define("bin", "bin($0)", t.STRING, t.LONG)


@scalar("unbase64")
def unbase64(text: Typed) -> Typed:
    """Java skips other characters, and needs no padding."""
    digits = fill("regexp_replace($0, '[^A-Za-z0-9+/]', '', 'g')", t.STRING, as_text(text))
    return fill("from_base64($0 || repeat('=', -length($0) & 3))", t.BINARY, digits)


@scalar("hex")
def hexadecimal(value: Typed) -> Typed:
    return fill(
        "hex($0)", t.STRING, implicit(value, t.LONG) if isinstance(value.type, NumericType) else as_bytes(value)
    )


@scalar("conv")
def convert_base(number: Typed, source: Typed, target: Typed) -> Typed:
    """The digits up to the first other character, as 64 bits without a sign."""
    old, new = (base.constant(int, "a base of conv") for base in (source, target))
    if not {old, new} <= set(_DIGITS):
        raise UnsupportedError("conv with a base other than 2, 10 or 16")
    prefix, digit, _ = _DIGITS[old]
    size = f"CAST(CAST('{prefix}0' || regexp_extract($0, '^-?({digit}*)', 1) AS UBIGINT) AS HUGEINT)"
    signed = f"(CASE WHEN $0 LIKE '-%' THEN -1 ELSE 1 END * {size})"
    sql = f"CASE WHEN $0 <> '' THEN CAST({signed} & {2**64 - 1} AS UBIGINT) END"
    return fill(_DIGITS[new][2], t.STRING, fill(sql, t.NULL, fill("trim($0, ' ')", t.STRING, as_text(number))))


def _require_utf8(charset: Typed) -> None:
    if not re.fullmatch("(?i)utf-8", charset.constant(str, "a character set")):
        raise UnsupportedError(f"the character set {charset.label}")


@scalar("encode")
def encode(text: Typed, charset: Typed) -> Typed:
    _require_utf8(charset)
    return as_bytes(as_text(text)).labelled("")


@scalar("decode")
def decode(data: Typed, charset: Typed) -> Typed:
    _require_utf8(charset)
    return as_text(as_bytes(data)).labelled("")
