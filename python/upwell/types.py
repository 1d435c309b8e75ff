"""The type objects and constructors of DB-API 2.0."""

import datetime
import re


class TypeGroup:
    """Equal to the `type_code` of each of its SQL types."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.DOTALL)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and self._pattern.fullmatch(other) is not None)

    def __hash__(self) -> int:
        return hash(self._pattern)


STRING = TypeGroup(r"VARCHAR|JSON|ENUM\(.*\)")
BINARY = TypeGroup(r"BLOB")
NUMBER = TypeGroup(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")
DATETIME = TypeGroup(r"DATE|TIME(STAMP)?(_S|_MS|_NS| WITH TIME ZONE)?")
ROWID = TypeGroup(r"ROWID")

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:  # noqa: N802
    return TimestampFromTicks(ticks).time()
