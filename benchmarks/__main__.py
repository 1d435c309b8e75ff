"""Measures Upwell beside its peers, verifies every view against DuckDB, and prints Markdown.

The exit status is 1 if a result is wrong or a suite fails. A missed target is only reported.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.bench import Bench, Options
from benchmarks.datasets import TOOLS
from benchmarks.suites import (
    aging,
    external,
    feldera,
    full,
    kafka,
    latency,
    pipeline,
    scale,
    serve,
    shapes,
    sweep,
    tpcds,
    tpch,
    wide,
)

# In the order of running. Suites of one scale share a lake: full needs it unchanged, and sweep changes all of it.
SUITES = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        full,
        tpch,
        scale,
        feldera,
        wide,
        latency,
        sweep,
        tpcds,
        aging,
        shapes,
        external,
        serve,
        kafka,
        pipeline,
    )
}


def positive[Number: (int, float)](number: Number) -> Number:
    if not number > 0:
        raise argparse.ArgumentTypeError("must be above 0")
    return number


def count(text: str) -> int:
    return positive(int(text))


def factor(text: str) -> float:
    return positive(float(text))


def parse_options() -> Options:
    summaries = "\n".join(f"  {name:8} {(module.__doc__ or '').splitlines()[0]}" for name, module in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"suites:\n{summaries}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="+", choices=[*SUITES, "all"], metavar="SUITE", help="one of those below, or all")
    add("--scale", type=factor, help="the scale factor, in place of each suite's own")
    add("--queries", nargs="+", type=count, default=[], metavar="N", help="only these TPC queries")
    add("--shapes", nargs="+", choices=shapes.NAMES, default=[], metavar="NAME", help="only these of: %(choices)s")
    add("--rounds", type=count, help="how often each change is measured, in place of each suite's own")
    add("--writes", type=count, default=10_000, help="how many writes aging makes (default: %(default)s)")
    add("--plot", type=Path, metavar="FILE", help="where sweep writes its SVG plot")
    add("--data", type=Path, default=TOOLS / "data", metavar="FOLDER", help="keeps generated data (%(default)s)")
    add("--scratch", type=Path, default=TOOLS, metavar="FOLDER", help="on the disk to measure (%(default)s)")
    return Options(**vars(parser.parse_args()))


def main() -> int:
    options = parse_options()
    options.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="upwell-bench-", dir=options.scratch) as scratch:
        os.environ["UPWELL_CACHE_DIR"] = f"{scratch}/cache"  # keeps out of the user's own cache
        bench = Bench(options, Path(scratch).resolve())
        for name, suite in SUITES.items():
            if not {name, "all"} & set(options.suites):
                continue
            print(f"## {name}\n", flush=True)
            start = time.monotonic()
            try:
                suite.run(bench)
            except Exception:
                traceback.print_exc()
                bench.failures.append(f"the suite {name} failed")
                bench.discard_warehouses()  # a lake may have been left out of step with DuckDB's copy
            print(f"bench: {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        bench.discard_warehouses()
    for failure in bench.failures:
        print(f"bench: {failure}", file=sys.stderr)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
