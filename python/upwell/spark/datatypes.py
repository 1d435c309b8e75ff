"""Spark's types, and their spellings in Spark's DDL and in DuckDB. Every field and element is nullable."""

import re
from collections.abc import Iterable, Mapping

from pyspark.sql import types
from pyspark.sql.types import ArrayType, DataType, DecimalType, MapType, StructField, StructType

from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.quoting import quote_name

NULL = types.NullType()
BOOLEAN = types.BooleanType()
BYTE = types.ByteType()
SHORT = types.ShortType()
INT = types.IntegerType()
LONG = types.LongType()
FLOAT = types.FloatType()
DOUBLE = types.DoubleType()
STRING = types.StringType()
BINARY = types.BinaryType()
DATE = types.DateType()
TIMESTAMP = types.TimestampType()
TIMESTAMP_NTZ = types.TimestampNTZType()
DAY_TIME = types.DayTimeIntervalType()
YEAR_MONTH = types.YearMonthIntervalType()
CALENDAR_INTERVAL = types.CalendarIntervalType()

INTERVALS = (types.DayTimeIntervalType, types.YearMonthIntervalType, types.CalendarIntervalType)
MAX_PRECISION = 38

_DUCKDB_NAMES: dict[DataType, str] = {
    BOOLEAN: "BOOLEAN",
    BYTE: "TINYINT",
    SHORT: "SMALLINT",
    INT: "INTEGER",
    LONG: "BIGINT",
    FLOAT: "FLOAT",
    DOUBLE: "DOUBLE",
    STRING: "VARCHAR",
    BINARY: "BLOB",
    DATE: "DATE",
    TIMESTAMP: "TIMESTAMPTZ",
    TIMESTAMP_NTZ: "TIMESTAMP",
}
_FROM_DUCKDB = {name.lower(): kind for kind, name in _DUCKDB_NAMES.items()} | {
    "hugeint": DecimalType(MAX_PRECISION, 0),
    "utinyint": SHORT,
    "usmallint": INT,
    "uinteger": LONG,
    "ubigint": DecimalType(20, 0),
    "json": STRING,
    "interval": DAY_TIME,
    '"null"': NULL,
}
_FROM_DDL = {kind.simpleString(): kind for kind in (*_DUCKDB_NAMES, NULL)} | {
    "byte": BYTE,
    "short": SHORT,
    "integer": INT,
    "long": LONG,
    "real": FLOAT,
    "varchar": STRING,
    "char": STRING,
    "timestamp_ltz": TIMESTAMP,
}
_TOKEN = re.compile(r"""`(?:[^`]|``)*`|"(?:[^"]|"")*"|'(?:[^'\\]|\\.)*'|\w+|\S""")


def struct_of(fields: Iterable[tuple[str, DataType]]) -> StructType:
    return StructType([StructField(name, kind) for name, kind in fields])


def normalized(kind: DataType) -> DataType:
    """Without nullability, lengths and metadata, so that equal types compare equal."""
    match kind:
        case ArrayType():
            return ArrayType(normalized(kind.elementType))
        case MapType():
            return MapType(normalized(kind.keyType), normalized(kind.valueType))
        case StructType():
            return struct_of((field.name, normalized(field.dataType)) for field in kind.fields)
        case types.CharType() | types.VarcharType():
            return STRING
    return kind


def to_duckdb(kind: DataType) -> str:
    match kind:
        case DecimalType():
            return f"DECIMAL({kind.precision},{kind.scale})"
        case ArrayType():
            return f"{to_duckdb(kind.elementType)}[]"
        case MapType():
            return f"MAP({to_duckdb(kind.keyType)}, {to_duckdb(kind.valueType)})"
        case StructType() if kind.fields:
            return f"STRUCT({', '.join(f'{quote_name(field.name)} {to_duckdb(field.dataType)}' for field in kind)})"
        case types.NullType():
            return "INTEGER"
    if isinstance(kind, INTERVALS):
        return "INTERVAL"
    if normalized(kind) not in _DUCKDB_NAMES:
        raise UnsupportedError(f"the type {kind.simpleString()}")
    return _DUCKDB_NAMES[normalized(kind)]


def from_duckdb(text: str) -> DataType:
    reader = _TypeReader(text.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), _FROM_DUCKDB, "()")
    return reader.whole(reader.read_type())


def parse_type(text: str) -> DataType:
    """A type in Spark's DDL, or a list of fields such as `a INT, b STRING`, which is a struct."""
    reader = _TypeReader(text, _FROM_DDL, "<>")
    return reader.whole(reader.read_fields() if reader.is_at_field() else reader.read_type())


def parse_fields(text: str) -> list[StructField]:
    """A schema in Spark's DDL, or in the JSON in which the client sends a StructType."""
    kind = normalized(types._parse_datatype_json_string(text)) if text.startswith("{") else parse_type(text)
    if not isinstance(kind, StructType):
        raise AnalysisError(f"{text!r} is not a list of columns")
    return kind.fields


class _TypeReader:
    def __init__(self, text: str, names: Mapping[str, DataType], brackets: str) -> None:
        self._text = text
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]
        self._names = names
        self._open, self._close = brackets[0], brackets[1]

    def whole(self, kind: DataType) -> DataType:
        if self._tokens:
            raise self._malformed()
        return kind

    def is_at_field(self) -> bool:
        if len(self._tokens) < 2 or self._tokens[-2] in "<(":
            return False
        return self._tokens[-1].lower() != "interval" or self._tokens[-2].lower() in self._names

    def read_fields(self) -> StructType:
        fields: list[tuple[str, DataType]] = []
        while not fields or self._accept(","):
            name = self._next()
            if name[0] in '`"':
                name = name[1:-1].replace(name[0] * 2, name[0])
            self._accept(":")
            fields.append((name, self.read_type()))
            if self._accept("not"):
                self._expect("null")
            if self._accept("comment"):
                self._next()
        return struct_of(fields)

    def read_type(self) -> DataType:
        kind = self._read_named_type(self._next().lower())
        while self._accept("["):
            self._expect("]")
            kind = ArrayType(kind)
        return kind

    def _read_named_type(self, name: str) -> DataType:
        if name in ("array", "map", "struct"):
            self._expect(self._open)
            kind = self._read_nested_type(name)
            self._expect(self._close)
            return kind
        sizes = self._read_sizes()
        if name in ("decimal", "dec", "numeric"):
            return DecimalType(*sizes)
        if name not in self._names:
            raise UnsupportedError(f"the type {name} in {self._text!r}")
        return self._names[name]

    def _read_nested_type(self, name: str) -> DataType:
        if name == "struct":
            return self.read_fields()
        first = self.read_type()
        if name == "array":
            return ArrayType(first)
        self._expect(",")
        return MapType(first, self.read_type())

    def _read_sizes(self) -> list[int]:
        sizes: list[int] = []
        if self._accept("("):
            while not sizes or self._accept(","):
                if not (size := self._next()).isdigit():
                    raise self._malformed()
                sizes.append(int(size))
            self._expect(")")
        return sizes

    def _next(self) -> str:
        if not self._tokens:
            raise self._malformed()
        return self._tokens.pop()

    def _accept(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[-1].lower() == token and self._tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._malformed()

    def _malformed(self) -> AnalysisError:
        return AnalysisError(f"the type {self._text!r} is malformed")
