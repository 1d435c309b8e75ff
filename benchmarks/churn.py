"""Rounds of changes to a warehouse. Rows are picked by a hash of their key, so a change touches every file."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from benchmarks.text import literal, parquet
from benchmarks.warehouse import Warehouse


@dataclass(frozen=True)
class Dimension:
    """All of its picked rows are updated."""

    key: str
    update: Mapping[str, str]  # each column's new value, with {} for its old one


class Fact(Dimension):
    """A third each of its picked rows are copied under a new key, deleted and updated."""


type Workload = Mapping[str, Dimension]

NEXT_NATION = "({} + 1) % 25"
TPCH: Workload = {
    "orders": Fact("o_orderkey", {"o_orderdate": "{} + 31", "o_totalprice": "{} + 5"}),
    "lineitem": Fact("l_orderkey", {"l_quantity": "{} + 1", "l_shipdate": "{} + 31"}),
    "customer": Dimension("c_custkey", {"c_nationkey": NEXT_NATION, "c_acctbal": "{} + 100"}),
    "supplier": Dimension("s_suppkey", {"s_nationkey": NEXT_NATION, "s_acctbal": "{} + 100"}),
    "part": Dimension("p_partkey", {"p_size": "{} % 50 + 1"}),
    "partsupp": Dimension("ps_partkey", {"ps_availqty": "{} + 10", "ps_supplycost": "{} + 1"}),
}
TPCDS: Workload = {
    "store_sales": Fact("ss_ticket_number", {"ss_quantity": "{} + 1", "ss_ext_sales_price": "{} + 1"}),
    "store_returns": Fact("sr_ticket_number", {"sr_return_quantity": "{} + 1", "sr_return_amt": "{} + 1"}),
    "catalog_sales": Fact("cs_order_number", {"cs_quantity": "{} + 1", "cs_ext_sales_price": "{} + 1"}),
    "catalog_returns": Fact("cr_order_number", {"cr_return_quantity": "{} + 1", "cr_return_amount": "{} + 1"}),
    "web_sales": Fact("ws_order_number", {"ws_quantity": "{} + 1", "ws_ext_sales_price": "{} + 1"}),
    "web_returns": Fact("wr_order_number", {"wr_return_quantity": "{} + 1", "wr_return_amt": "{} + 1"}),
    "inventory": Dimension("inv_item_sk", {"inv_quantity_on_hand": "{} + 10"}),
    "customer": Dimension("c_customer_sk", {"c_current_addr_sk": "{} // 2 + 1"}),
    "item": Dimension("i_item_sk", {"i_current_price": "{} + 1", "i_manager_id": "{} % 100 + 1"}),
}


@dataclass
class Round:
    fraction: float
    statements: list[str] = field(default_factory=list)
    removed: dict[str, Path] = field(default_factory=dict)
    added: dict[str, Path] = field(default_factory=dict)
    changed_rows: int = 0  # an updated row counts twice


def prepare_rounds(warehouse: Warehouse, workload: Workload, fractions: Sequence[float]) -> list[Round]:
    """A round for each fraction, from one pass over each table as it now stands. No two rounds share a key."""
    starts = [0.0, *accumulate(fractions)]
    if starts[-1] > 1:
        raise ValueError("the rounds together would change more than all rows; ask for fewer")
    duck, folder = warehouse.duck, Path(tempfile.mkdtemp(dir=warehouse.folder))
    facts = {table: change.key for table, change in workload.items() if isinstance(change, Fact)}
    last_key = max(duck.rows(f"SELECT max({key}) FROM {table}")[0][0] for table, key in facts.items())
    rounds = [Round(fraction) for fraction in fractions]

    def write(query: str, file: Path) -> int:
        return int(duck.rows(f"COPY ({query}) TO {literal(file)}")[0][0])

    for table, change in workload.items():
        key = change.key
        # Adding the last key makes each call pick other rows than the one before.
        spot = f"hash({key}::BIGINT + {last_key}) / 2.0 ** 64"
        duck.rows(f"CREATE TEMP TABLE picked AS SELECT *, {spot} AS spot FROM {table} WHERE spot < {starts[-1]!r}")
        update = ", ".join(f"{value.format(column)} AS {column}" for column, value in change.update.items())
        for number, (each, start, end) in enumerate(zip(rounds, starts, starts[1:], strict=False)):
            third = each.fraction / 3 if table in facts else 0
            copied = picked(start, start + third, f"REPLACE ({key} + {last_key} AS {key})")
            updated = picked(start + 2 * third, end, f"REPLACE ({update})")
            removed, added, keys = (folder / f"{number}-{table}-{part}.parquet" for part in ("old", "new", "keys"))
            each.changed_rows += write(picked(start + third, end), removed)
            each.changed_rows += write(f"{copied} UNION ALL {updated}", added)
            write(f"SELECT DISTINCT {key} FROM {parquet(removed)}", keys)
            each.removed[table], each.added[table] = removed, added
            each.statements += [
                f"DELETE FROM {table} WHERE {key} IN (FROM {parquet(keys)})",
                f"INSERT INTO {table} FROM {parquet(added)}",
            ]
        duck.rows("DROP TABLE picked")
    return rounds


def picked(start: float, end: float, replacement: str = "") -> str:
    return f"SELECT * EXCLUDE (spot) {replacement} FROM picked WHERE spot >= {start:.17e} AND spot < {end:.17e}"
