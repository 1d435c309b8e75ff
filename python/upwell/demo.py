"""Builds a small retail lake, and shows a view catching up with inserts, updates and deletes."""

import argparse
import os
import sys
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

import upwell
from upwell.rows import Row

ROUNDS = 5
LINES_PER_ORDER = 4
CHANGED_ORDERS = 100

TABLES = """
CREATE TABLE stores AS
SELECT i AS store_id, ['North', 'East', 'South', 'West'][1 + i % 4] AS region FROM range(200) t(i);
CREATE TABLE products AS
SELECT i AS product_id, ['Books', 'Food', 'Garden', 'Music', 'Tools', 'Toys'][1 + i % 6] AS category,
       (1 + hash(i) % 9900 / 100)::DECIMAL(8, 2) AS price
FROM range(20000) t(i);
CREATE TABLE orders (order_id BIGINT, store_id BIGINT, placed DATE);
CREATE TABLE order_lines (order_id BIGINT, product_id BIGINT, quantity INT)"""

NEW_ORDERS = """
INSERT INTO orders
SELECT i, hash(i) % 200, DATE '2025-01-01' + (hash(i, 'day') % 365)::INT FROM range($first, $end) t(i)"""

NEW_LINES = f"""
INSERT INTO order_lines
SELECT i // {LINES_PER_ORDER}, hash(i) % 20000, 1 + hash(i, 'quantity') % 5
FROM range($first * {LINES_PER_ORDER}, $end * {LINES_PER_ORDER}) t(i)"""

REVENUE = """\
SELECT region, category, date_trunc('month', placed)::DATE AS month,
       sum(quantity * price) AS revenue, count(*) AS lines
FROM order_lines JOIN orders USING (order_id) JOIN stores USING (store_id) JOIN products USING (product_id)
GROUP BY ALL"""


def timed(lake: upwell.Connection, sql: str) -> tuple[upwell.Cursor, float]:
    start = time.perf_counter()
    cursor = lake.execute(sql)
    return cursor, (time.perf_counter() - start) * 1000


def add_orders(lake: upwell.Connection, first: int, count: int) -> int:
    ids = {"first": first, "end": first + count}
    return lake.execute(NEW_ORDERS, ids).rowcount + lake.execute(NEW_LINES, ids).rowcount


def change_sources(lake: upwell.Connection, orders: int, round_number: int) -> tuple[int, int, int]:
    """The rows inserted, updated and deleted. The last two lie scattered over the tables."""
    inserted = add_orders(lake, orders + round_number * CHANGED_ORDERS, CHANGED_ORDERS)
    stride = orders // CHANGED_ORDERS

    def change(statement: str, offset: int) -> int:
        return lake.execute(f"{statement} WHERE order_id % ? = ?", [stride, 3 * round_number + offset]).rowcount

    updated = change("UPDATE order_lines SET quantity = quantity + 1", 0)
    updated += change("UPDATE orders SET store_id = (store_id + 1) % 200", 1)
    return inserted, updated, change("DELETE FROM order_lines", 2) + change("DELETE FROM orders", 2)


def as_record(cursor: upwell.Cursor) -> dict[str, object]:
    return dict(zip((column.name for column in cursor.description or ()), cursor.fetchall()[-1], strict=True))


def contents(cursor: upwell.Cursor) -> Counter[Row]:
    return Counter(cursor.fetchall())


def run(lake: upwell.Connection, orders: int) -> bool:
    """Whether the view agreed with its query after every round."""
    print(f"Loading {orders:,} orders with {orders * LINES_PER_ORDER:,} lines into Delta tables...", flush=True)
    lake.execute("DISABLE REWRITE")  # or the view itself would answer each recompute
    lake.execute(TABLES)
    add_orders(lake, 0, orders)

    create = f"CREATE MATERIALIZED VIEW revenue AS\n{REVENUE}"
    print(f"\n{textwrap.indent(create, '    ')}\n", flush=True)
    _, create_ms = timed(lake, create)
    print(f"Created in {create_ms / 1000:.1f} s. Each round changes the sources, refreshes the view, and recomputes.\n")

    print("round  inserted  updated  deleted  mode         rows read     refresh   recompute  speed-up  results")
    agreed = True
    for number in range(ROUNDS):
        inserted, updated, deleted = change_sources(lake, orders, number)
        refreshed, refresh_ms = timed(lake, "REFRESH MATERIALIZED VIEW revenue")
        recomputed, recompute_ms = timed(lake, REVENUE)
        outcome = as_record(refreshed)
        agree = contents(lake.execute("FROM revenue")) == contents(recomputed)
        agreed &= agree
        print(
            f"{number + 1:5}  {inserted:8,}  {updated:7,}  {deleted:7,}  {outcome['refresh_mode']:11}  "
            f"{outcome['rows_read']:9,}  {refresh_ms:7,.1f} ms  {recompute_ms:7,.1f} ms  "
            f"{recompute_ms / refresh_ms:7.1f}x  {'agree' if agree else 'DIFFER'}",
            flush=True,
        )
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--orders", type=int, default=2_000_000, help="how many orders (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the lake in this new folder and leave it")
    args = parser.parse_args()
    least_orders = 3 * ROUNDS * CHANGED_ORDERS
    if args.orders < least_orders:
        parser.error(f"--orders must be at least {least_orders}")
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} already exists")
    with tempfile.TemporaryDirectory(prefix="upwell-demo-") as scratch:
        if not args.keep:
            os.environ["UPWELL_CACHE_DIR"] = f"{scratch}/cache"
        with upwell.connect(args.keep or f"{scratch}/lake") as lake:
            return 0 if run(lake, args.orders) else 1


if __name__ == "__main__":
    sys.exit(main())
