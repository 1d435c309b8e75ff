"""Names and values as SQL text."""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from upwell.spark.errors import AnalysisError

type Value = bool | int | float | Decimal | str | bytes | date | datetime | timedelta | None

_NAME_PART = re.compile(r"`((?:[^`]|``)*)`|([^.`]+)")


def quote_name(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def quote_value(value: Value) -> str:
    """A datetime with a zone is a TIMESTAMPTZ."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "true" if value else "false"
        case int() | Decimal():
            digits = f"{Decimal(value):f}"
            return f"({digits})" if digits.startswith("-") else digits
        case float():
            return f"CAST('{value!r}' AS DOUBLE)"
        case str() if "\0" in value:
            return "(" + " || chr(0) || ".join(map(quote_value, value.split("\0"))) + ")"
        case str():
            return "'" + value.replace("'", "''") + "'"
        case bytes():
            return f"from_hex('{value.hex()}')"
        case datetime() if value.tzinfo:
            return f"CAST('{value.astimezone(UTC)}' AS TIMESTAMPTZ)"
        case datetime():
            return f"CAST('{value}' AS TIMESTAMP)"
        case date():
            return f"CAST('{value}' AS DATE)"
        case timedelta():
            return f"(to_days({value.days}) + to_microseconds({value.seconds * 10**6 + value.microseconds}))"


def split_name(text: str) -> tuple[str, ...]:
    """The parts of a dotted name of Spark's, any of which may be in backticks."""
    parts = list(_NAME_PART.finditer(text))
    if not parts or ".".join(part[0] for part in parts) != text:
        raise AnalysisError(f"the name {text!r} is malformed")
    return tuple(part[2] or part[1].replace("``", "`") for part in parts)
