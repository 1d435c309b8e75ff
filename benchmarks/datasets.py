"""TPC data and query texts, generated on first use."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.duck import Duck

TOOLS = Path(os.environ["UPWELL_BENCH_TOOLS"])
GENERATORS = TOOLS / "generators"
GENERATE = [sys.executable, "-P", str(Path(__file__).with_name("generate.py"))]


def generated(folder: Path, command: Callable[[Path], list[str | Path]]) -> Path:
    """The folder appears whole or not at all, so that an interrupted run leaves no half of a data set."""
    folder = folder.resolve()
    if not folder.exists():
        print(f"bench: generating {folder}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            partial = Path(scratch, folder.name)
            partial.mkdir()
            environment = os.environ | {"PYTHONPATH": str(GENERATORS)}
            subprocess.run(command(partial), env=environment, stdout=sys.stderr, check=True)
            partial.rename(folder)
    return folder


def tpch_data(data: Path, scale: float) -> Path:
    tpchgen = GENERATORS / "bin" / "tpchgen-cli"
    return generated(data / f"sf{scale:g}", lambda to: [tpchgen, "parquet", "-s", f"{scale:g}", "-o", to])


def tpcds_data(data: Path, scale: float) -> Path:
    return generated(data / f"ds{scale:g}", lambda to: [*GENERATE, "data", to, f"{scale:g}"])


def tpch_queries(duck: Duck, numbers: Iterable[int]) -> dict[str, str]:
    """Those of the numbers, or all if there are none."""
    queries = view_queries("tpch", duck, numbers)
    if "q11" in queries:  # TPC-H divides this threshold by the scale factor
        threshold = 1 / duck.rows("SELECT count(*) FROM supplier")[0][0]
        queries["q11"] = queries["q11"].replace("0.0001000000", f"{threshold:.10f}")
    return queries


def tpcds_queries(duck: Duck, numbers: Iterable[int]) -> dict[str, str]:
    return view_queries("tpcds", duck, numbers)


def view_queries(benchmark: str, duck: Duck, numbers: Iterable[int]) -> dict[str, str]:
    folder = generated(GENERATORS / f"{benchmark}-queries", lambda to: [*GENERATE, benchmark, to])
    # AT, an alias in query 90 of TPC-DS, has become a keyword since the texts were packaged.
    texts = {int(file.stem): file.read_text().replace(") AT,", ') "AT",') for file in folder.glob("*.sql")}
    wanted = sorted(set(numbers) or texts)
    if unknown := set(wanted) - set(texts):
        raise ValueError(f"{benchmark} has no query {min(unknown)}")
    return {f"q{number}": with_one_answer(duck, texts[number].strip().rstrip(";")) for number in wanted}


def with_one_answer(duck: Duck, query: str) -> str:
    """Names the columns c1, c2, ..., and settles the ties that a final LIMIT could cut through."""
    positions = [str(number + 1) for number in range(len(duck.rows(f"DESCRIBE {query}")))]
    outermost, nested = query, 1
    while nested:
        outermost, nested = re.subn(r"\([^()]*\)", "", outermost)
    if re.search(r"ORDER\s+BY", outermost, re.IGNORECASE):
        query = re.sub(r"(?i)(?=\bLIMIT\s+\d+\s*$)", f", {', '.join(positions)} ", query)
    return f"SELECT * FROM ({query}\n) AS result({', '.join(f'c{position}' for position in positions)})"
