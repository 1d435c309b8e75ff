"""Compares a view with DuckDB's answer by a fingerprint, so that views of any size can be compared."""

from benchmarks.duck import Duck
from benchmarks.lake import Lake

TOLERANCE = 1e-9


def fingerprint(source: str, types: list[str]) -> str:
    """A count and a sum of row hashes. A float's last digits may differ, so it is summed with its row's weight."""
    columns = {f"c{position}": kind for position, kind in enumerate(types)}
    floats = [name for name, kind in columns.items() if kind in ("FLOAT", "DOUBLE")]
    exact = [f"isfinite({name})" if name in floats else f"{name}::{kind}" for name, kind in columns.items()]
    sums = "".join(
        f", coalesce(fsum({value} * (1 + row_hash % 97)) FILTER (isfinite({name})), 0)"
        for name in floats
        for value in (name, f"abs({name})")
    )
    hashed = f"SELECT *, hash({', '.join(exact)}) AS row_hash FROM ({source}) AS source({', '.join(columns)})"
    return f"SELECT count(*), sum(row_hash){sums} FROM ({hashed})"


def same_rows(lake: Lake, view: str, duck: Duck, query: str) -> bool:
    types = [kind for _, kind, *_ in lake.rows(f"DESCRIBE {view}")]
    (actual,) = lake.rows(fingerprint(f"FROM {view}", types))
    (expected,) = duck.rows(fingerprint(query, types))
    return actual[:2] == expected[:2] and all(
        abs(actual[i] - expected[i]) <= TOLERANCE * expected[i + 1] for i in range(2, len(expected), 2)
    )
