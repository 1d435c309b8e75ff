"""Digests, and Spark's own hashes: Murmur3 and xxHash64, bit for bit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from pyspark.sql.types import DecimalType, StructType

from upwell.spark import datatypes as t
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.mathematics import as_signed
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_bytes, define, fill, fill_as
from upwell.spark.nested import fields_of
from upwell.spark.typed import Typed, bound, variable_for

_SEED = 42
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5

define("md5", "md5($0)", t.STRING, t.BINARY)
define("sha1 sha", "sha1($0)", t.STRING, t.BINARY)


@scalar("sha2")
def sha2(value: Typed, bits: Typed) -> Typed:
    if bits.constant(int, "the length of sha2") not in (0, 256):
        raise UnsupportedError(f"sha2 of {bits.label} bits")
    return fill("sha256($0)", t.STRING, as_bytes(value))


def _let(sql: str, body: Callable[[str], str]) -> str:
    return bound(Typed(sql, t.NULL), lambda once: Typed(body(once.sql), t.NULL)).sql


@dataclass(frozen=True)
class _Words:
    """Unsigned arithmetic that wraps around, in a type of twice the width. Bytes are held as hexadecimal digits."""

    bits: int
    wide: str

    def of(self, value: str | int) -> str:
        return f"CAST({value} AS {self.wide})"

    def wrapped(self, sql: str) -> str:
        return f"(({sql}) & {self.of(2**self.bits - 1)})"

    def times(self, x: str, factor: int, plus: str | int = 0) -> str:
        return self.wrapped(f"{x} * {self.of(factor)}" + (f" + {self.of(plus)}" if plus else ""))

    def rotated(self, x: str, distance: int) -> str:
        return self.wrapped(f"({x} * {self.of(2**self.bits + 1)}) >> {self.of(self.bits - distance)}")

    def folded(self, x: str, distance: int) -> str:
        return _let(x, lambda once: f"xor({once}, {once} >> {self.of(distance)})")

    def read(self, digits: str, at: str, size: int) -> str:
        """Little-endian."""
        parts = " || ".join(f"substring({digits}, 2 * ({at}) + {2 * byte + 1}, 2)" for byte in reversed(range(size)))
        return self.of(f"CAST('0x' || {parts} AS UBIGINT)")

    def absorbed(self, state: str, digits: str, places: str, size: int, step: Callable[[str, str], str]) -> str:
        """After a step for the word at each of the places, which are the arguments of `range`."""
        name = variable_for(state + places)
        words = f"list_transform(range({places}), lambda {name}: {self.read(digits, name, size)})"
        return f"list_reduce({words}, lambda {name}, {name}_word: {step(name, f'{name}_word')}, {state})"


_W32, _W64 = _Words(32, "UBIGINT"), _Words(64, "UHUGEINT")


def _murmur_step(state: str, word: str) -> str:
    mixed = _W32.times(_W32.rotated(_W32.times(word, 0xCC9E2D51), 15), 0x1B873593)
    return _W32.times(_W32.rotated(f"xor({state}, {mixed})", 13), 5, 0xE6546B64)


def _murmur(state: str, value: str, size: int | None) -> str:
    w, length = _W32, str(size or f"(length({value}) // 2)")
    if size is None:
        state = w.absorbed(state, value, f"0, {length} - 3, 4", 4, _murmur_step)

        def signed_step(so_far: str, byte: str) -> str:
            return _murmur_step(so_far, w.wrapped(f"xor({byte}, {w.of(128)}) + {w.of(2**32 - 128)}"))

        state = w.absorbed(state, value, f"{length} // 4 * 4, {length}", 1, signed_step)
    else:
        for shift in range(0, 8 * size, 32):
            state = _murmur_step(state, w.wrapped(f"{value} >> {w.of(shift)}"))
    state = w.times(w.folded(f"xor({state}, {w.of(length)})", 16), 0x85EBCA6B)
    return w.folded(w.times(w.folded(state, 13), 0xC2B2AE35), 16)


def _xx_round(state: str | int, word: str) -> str:
    return _W64.times(_W64.rotated(_W64.times(word, _P2, state), 31), _P1)


def _xx_step(size: int, state: str, word: str) -> str:
    w = _W64
    if size == 8:
        return w.times(w.rotated(f"xor({state}, {_xx_round(0, word)})", 27), _P1, _P4)
    if size == 4:
        return w.times(w.rotated(f"xor({state}, {w.times(word, _P1)})", 23), _P2, _P3)
    return w.times(w.rotated(f"xor({state}, {w.times(word, _P5)})", 11), _P1)


def _xx_stripes(seed: str, digits: str, length: str) -> str:
    w = _W64
    starts = [w.wrapped(f"{seed} + {w.of(offset % 2**64)}") for offset in (_P1 + _P2, _P2, 0, -_P1)]
    lanes = [
        w.absorbed(one, digits, f"{8 * at}, {length} // 32 * 32, 32", 8, _xx_round) for at, one in enumerate(starts)
    ]

    def merged(name: str) -> str:
        state = w.wrapped(" + ".join(w.rotated(f"{name}[{at}]", turn) for at, turn in enumerate((1, 7, 12, 18), 1)))
        step = w.times(f"xor(merged, {_xx_round(0, 'lane')})", _P1, _P4)
        return f"list_reduce({name}, lambda merged, lane: {step}, {state})"

    return _let(f"[{', '.join(lanes)}]", merged)


def _xxhash(seed: str, value: str, size: int | None) -> str:
    w = _W64
    if size is None:
        length = f"(length({value}) // 2)"
        start = f"CASE WHEN {length} < 32 THEN {seed} + {w.of(_P5)} ELSE {_xx_stripes(seed, value, length)} END"
        state = w.wrapped(f"{start} + {w.of(length)}")
        for done, width in ((32, 8), (8, 4), (4, 1)):
            places = f"{length} // {done} * {done}, {length} - {width - 1}, {width}"
            state = w.absorbed(state, value, places, width, partial(_xx_step, width))
    else:
        state = _xx_step(size, w.wrapped(f"{seed} + {w.of(_P5 + size)}"), w.of(value))
    return w.folded(w.times(w.folded(w.times(w.folded(state, 33), _P2), 29), _P3), 32)


def _hashed_form(value: Typed) -> tuple[str, int | None]:
    """An unsigned number and its size in bytes, or hexadecimal digits."""
    kind = value.type
    if kind in (t.STRING, t.BINARY):
        return f"hex({value.sql})", None
    if kind in (t.BOOLEAN, t.BYTE, t.SHORT, t.INT, t.NULL):
        sql, size = "$0", 4
    elif kind == t.DATE:
        sql, size = "$0 - DATE '1970-01-01'", 4
    elif kind in (t.LONG, t.TIMESTAMP, t.TIMESTAMP_NTZ):
        sql, size = "$0" if kind == t.LONG else "epoch_us($0)", 8
    elif kind in (t.FLOAT, t.DOUBLE):
        whole, size, nan = ("INTEGER", 4, 0x7FC << 20) if kind == t.FLOAT else ("BIGINT", 8, 0x7FF8 << 48)
        sql = f"CASE WHEN $0 = 0 THEN 0 WHEN isnan($0) THEN {nan} ELSE CAST(CAST($0 AS BIT) AS {whole}) END"
    elif isinstance(kind, DecimalType) and kind.precision <= 18:
        sql, size = "replace(CAST($0 AS VARCHAR), '.', '')", 8
    else:
        raise UnsupportedError(f"hashing a {kind.simpleString()}")
    return fill(f"CAST(CAST({sql} AS HUGEINT) & {2 ** (8 * size) - 1} AS UBIGINT)", t.NULL, value).sql, size


def _hash(words: _Words, algorithm: Callable[[str, str, int | None], str], first: Typed, *others: Typed) -> Typed:
    """The hash of each value is the seed of the next. A NULL changes nothing."""

    def with_value(state: str, value: Typed) -> str:
        if isinstance(value.type, StructType):
            return reduce(with_value, (field for _, field in fields_of(value)), state)
        form, size = _hashed_form(value)

        def hashed(pair: str) -> str:
            seed, data = f"{pair}['seed']", f"{pair}['data']"
            return f"CASE WHEN {data} IS NULL THEN {seed} ELSE {algorithm(seed, data, size)} END"

        return _let(f"struct_pack(seed := {state}, data := {form})", hashed)

    return as_signed(Typed(reduce(with_value, (first, *others), words.of(_SEED)), t.NULL), words.bits)


scalar("hash")(partial(_hash, _W32, _murmur))
scalar("xxhash64")(partial(_hash, _W64, _xxhash))


@scalar("crc32")
def crc32(value: Typed) -> Typed:
    w, ones = _W32, _W32.of(2**32 - 1)
    # The table is linear, so each bit of its index contributes on its own.
    columns = [0x77073096, 0xEE0E612C, 0x076DC419, 0x0EDB8832, 0x1DB71064, 0x3B6E20C8, 0x76DC4190, 0xEDB88320]

    def step(state: str, byte: str) -> str:
        terms = (
            f"CASE WHEN xor({state}, {byte}) & {2**at} <> 0 THEN {one} ELSE 0 END" for at, one in enumerate(columns)
        )
        return reduce(lambda a, b: f"xor({a}, {w.of(b)})", terms, f"{state} >> 8")

    digits = f"hex({as_bytes(value).sql})"
    state = _let(digits, lambda once: w.absorbed(ones, once, f"length({once}) // 2", 1, step))
    return fill_as(f"xor($0, {ones})", t.LONG, Typed(state, t.NULL))
