"""TPC-H Q3, Q5 and Q18 against circuits on Feldera's engine, in changed rows a second and memory (scale 10)."""

from dataclasses import dataclass
from statistics import mean

from benchmarks import churn
from benchmarks.bench import Bench
from benchmarks.datasets import tpch_queries
from benchmarks.feldera_peer import FelderaPeer, coded
from benchmarks.report import at_least, at_most, megabytes, ms, percent, print_table, print_targets, times
from benchmarks.text import parquet
from benchmarks.upkeep import measure_upkeep, schedule
from benchmarks.warehouse import Warehouse

FRACTIONS = [0.001, 0.01]


@dataclass(frozen=True)
class Circuit:
    constant: str
    columns: dict[str, str]  # in the order that ../feldera/src/circuits.rs takes them


CIRCUITS = {
    3: Circuit(
        "'BUILDING'",
        {
            "customer": "c_custkey, c_mktsegment",
            "orders": "o_custkey, o_orderkey, o_orderdate, o_shippriority",
            "lineitem": "l_orderkey, l_extendedprice, l_discount, l_shipdate",
        },
    ),
    5: Circuit(
        "'ASIA'",
        {
            "region": "r_regionkey, r_name",
            "nation": "n_regionkey, n_nationkey, n_name",
            "supplier": "s_suppkey, s_nationkey",
            "customer": "c_nationkey, c_custkey",
            "orders": "o_custkey, o_orderkey, o_orderdate",
            "lineitem": "l_orderkey, l_suppkey, l_extendedprice, l_discount",
        },
    ),
    18: Circuit(
        "300.00",
        {
            "customer": "c_custkey, c_name",
            "orders": "o_orderkey, o_custkey, o_orderdate, o_totalprice",
            "lineitem": "l_orderkey, l_quantity",
        },
    ),
}


def play(peer: FelderaPeer, circuit: Circuit, change: churn.Round) -> float:
    for number, (table, columns) in enumerate(circuit.columns.items()):
        if table in change.added:
            peer.send(number, f"SELECT {columns} FROM {parquet(change.removed[table])}", weight=-1)
            peer.send(number, f"SELECT {columns} FROM {parquet(change.added[table])}", weight=1)
    return peer.time_transaction()


def compare(bench: Bench, warehouse: Warehouse, number: int) -> tuple[list[list[str]], list[list[str]]]:
    """The rows of the table of times, and those of the table of targets."""
    circuit, duck = CIRCUITS[number], warehouse.duck
    ((name, query),) = tpch_queries(duck, [number]).items()
    workload = {table: change for table, change in churn.TPCH.items() if table in circuit.columns}
    rounds = churn.prepare_rounds(warehouse, workload, schedule(FRACTIONS, bench.options.rounds or 3))
    duck.release_memory()
    with FelderaPeer(duck, name, circuit.constant) as peer:
        for position, (table, columns) in enumerate(circuit.columns.items()):
            peer.load(position, f"SELECT {columns} FROM {table}")
        transactions = [(change.fraction, play(peer, circuit, change)) for change in rounds][1:]
        peer_rows = peer.finish()
    upkeep = measure_upkeep(bench, warehouse, {name: query}, rounds)
    bench.expect(sorted(peer_rows) == sorted(duck.rows(coded(duck, query, weight=1))), f"Feldera's {name}")

    timings, targets = [], []
    for fraction, size in upkeep.by_fraction.items():
        own, theirs = size.refreshes[name], mean(time for changed, time in transactions if changed == fraction)
        rates = [f"{ms(time)}, {size.changed_rows / time * 1000:,.0f}/s" for time in (theirs, own, size.whole)]
        timings.append([name, percent(fraction), f"{size.changed_rows:,.0f}", *rates, times(theirs / size.whole)])
        targets.append(at_least(f"{name}, changed rows a second at {percent(fraction)}", theirs / own, 2))
    peaks = f"{megabytes(upkeep.peak_bytes)} and {megabytes(peer.memory.peak_bytes)}"
    targets.append(at_most(f"{name}, peak anonymous memory, {peaks}", upkeep.peak_bytes / peer.memory.peak_bytes, 0.25))
    return timings, targets


def run(bench: Bench) -> None:
    scale = bench.options.scale or 10
    numbers = [number for number in CIRCUITS if number in (bench.options.queries or CIRCUITS)]
    results = [compare(bench, bench.tpch(scale), number) for number in numbers]
    print_table(
        f"TPC-H at scale {scale:g}: the time for a round, and changed rows a second. Feldera stores nothing.",
        ["view", "changed", "rows", "Feldera", "Upwell's refresh", "with its writes", "speed-up with the writes"],
        (row for timings, _ in results for row in timings),
    )
    print_targets("Upwell over Feldera.", (row for _, targets in results for row in targets))
