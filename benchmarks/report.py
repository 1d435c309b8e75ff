"""Figures and tables as Markdown."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from benchmarks.upkeep import Upkeep


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def ms(milliseconds: float) -> str:
    return f"{figure(milliseconds)} ms"


def times(ratio: float) -> str:
    return f"{figure(ratio)}x"


def megabytes(size_bytes: float) -> str:
    return f"{figure(size_bytes / 1e6)} MB"


def percent(fraction: float) -> str:
    return f"{fraction * 100:g}%"


def at_least(measure: str, value: float, target: float, show: Callable[[float], str] = times) -> list[str]:
    return [measure, show(value), f"at least {show(target)}", "met" if value >= target else "**missed**"]


def at_most(measure: str, value: float, target: float, show: Callable[[float], str] = times) -> list[str]:
    return [measure, show(value), f"at most {show(target)}", "met" if value <= target else "**missed**"]


def noted(measure: str, value: str) -> list[str]:
    return [measure, value, "", ""]


def print_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    print(caption, "", lines[0], "|---" * len(header) + "|", *lines[1:], "", sep="\n", flush=True)


def print_targets(caption: str, rows: Iterable[Sequence[str]]) -> None:
    print_table(caption, ["measure", "measured", "target", "outcome"], rows)


def print_upkeep(subject: str, baseline: str, recompute: Mapping[str, float], upkeep: Upkeep) -> None:
    """Each view's refreshes, and then the whole rounds, against DuckDB's time for the baseline."""
    sizes = upkeep.by_fraction
    print_table(
        f"{subject}: each refresh, and how many times as fast it is as DuckDB's {baseline}.",
        ["view", f"DuckDB's {baseline}", "CREATE", *(f"{percent(fraction)} changed" for fraction in sizes)],
        (
            [name, ms(duckdb), ms(upkeep.creates[name])]
            + [f"{ms(size.refreshes[name])}, {times(duckdb / size.refreshes[name])}" for size in sizes.values()]
            for name, duckdb in recompute.items()
        ),
    )
    total = sum(recompute.values())
    print_table(
        f"Whole rounds: the writes and every view. The refreshes of the warm-up round took {ms(upkeep.warm_up)}.",
        ["changed", "rows", "writes", "refreshes", "round", "DuckDB's writes", "DuckDB's round", "speed-up"],
        (
            [
                percent(fraction),
                f"{size.changed_rows:,.0f}",
                *map(ms, (size.writes, sum(size.refreshes.values()), size.whole)),
                *map(ms, (size.duckdb_writes, size.duckdb_writes + total)),
                times((size.duckdb_writes + total) / size.whole),
            ]
            for fraction, size in sizes.items()
        ),
    )
