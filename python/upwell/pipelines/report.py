"""Tells the user how a run goes: progress and errors on standard error, and the closing table on standard output."""

import sys
from collections.abc import Sequence

from upwell.pipelines.names import Name
from upwell.pipelines.outcome import Outcome, State

_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """A terminal shows one line, of the dataset at work. A log gets a line for each dataset that changed."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()

    def start(self, name: Name, done: int, total: int) -> None:
        if self._is_terminal:
            print(f"{_CLEAR_LINE}[{done + 1}/{total}] {name}", end="", file=sys.stderr, flush=True)

    def finish(self, outcome: Outcome, done: int, total: int) -> None:
        if self._is_terminal:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
        elif outcome.is_news:
            print(f"[{done}/{total}] {outcome.name} {outcome.mode or outcome.state}", file=sys.stderr, flush=True)


def print_summary(pipeline: str, outcomes: Sequence[Outcome], seconds: float) -> None:
    _print_table(
        ("dataset", "kind", "mode", "inserted", "deleted", "ms"),
        [
            (str(each.name), each.kind, each.mode or each.state, each.rows_inserted, each.rows_deleted, _ms(each))
            for each in outcomes
        ],
    )
    _print_table(
        ("dataset", "expectation", "action", "passed", "failed"),
        [
            (str(each.name), tally.expectation, tally.action, tally.passed, tally.failed)
            for each in outcomes
            for tally in each.tallies
        ],
    )
    for each in outcomes:
        if each.late_rows:
            print(f"{each.name}: late rows dropped: {each.late_rows:,}")
        if each.rescued_rows:
            print(f"{each.name}: records that did not fit, and are in the rescued-data column: {each.rescued_rows:,}")
        if each.message and each.state is not State.FAILED:
            print(f"{each.name}: {each.message}")
    failed = [each for each in outcomes if each.state is State.FAILED]
    print(f"{pipeline} {'failed' if failed else 'finished'} in {seconds:.2f} s", flush=True)
    for each in failed:
        for line in str(each.message).splitlines():
            print(f"error in {each.name}: {line}", file=sys.stderr)


def _ms(outcome: Outcome) -> int | None:
    return None if outcome.duration_ms is None else round(outcome.duration_ms)


def _print_table(titles: Sequence[str], rows: Sequence[Sequence[str | int | None]]) -> None:
    """The first three columns are text, and the others numbers."""
    if not rows:
        return
    lines = [titles, *([f"{cell:,}" if isinstance(cell, int) else cell or "" for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [cell.ljust(widths[at]) if at < 3 else cell.rjust(widths[at]) for at, cell in enumerate(line)]
        print("  ".join(cells).rstrip())
    print()
