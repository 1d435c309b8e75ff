"""The tables, views and statements of the shapes suite."""

from collections.abc import Callable
from dataclasses import dataclass

ROWS_IN_A_FILE = 400


def events(rows: int, ids: str, account: str = "spread") -> str:
    """An event for each of the ids. `account` is an expression of `spread`, an even pick of one of the `accounts`."""
    return f"""
        SELECT id, {account} AS account, id // 100 AS moment, (hash(id, 1) % 1000)::BIGINT AS amount,
               'note ' || id AS note
        FROM (SELECT id, {rows // 20} AS accounts, (hash(id) % accounts)::BIGINT AS spread FROM {ids} t(id))"""


@dataclass(frozen=True)
class ViewShape:
    """Views over `event` and `owner`, each of which may read those before it."""

    views: dict[str, str]
    event_account: str = "spread"
    owner_account: str = "spread"
    many_files: bool = False


JOINED = """
SELECT region, account, sum(amount) AS amount, max(amount) AS largest
FROM event JOIN owner USING (account) GROUP BY ALL"""
LONG_STRING = "'account-' || md5(spread::VARCHAR)"
THREE_COLUMNS = """
'branch ' || spread % 50 AS branch, DATE '2020-01-01' + (spread // 50 % 40)::INT AS opened, spread // 2000 AS serial,
spread"""

VIEW_SHAPES = {
    "integer-keys": ViewShape({"totals": JOINED}),
    "string-keys": ViewShape({"totals": JOINED}, LONG_STRING, LONG_STRING),
    "composite-keys": ViewShape(
        {
            "totals": """
            SELECT region, e.branch, e.opened, e.serial, sum(amount) AS amount
            FROM event e JOIN owner o USING (branch, opened, serial) GROUP BY ALL"""
        },
        THREE_COLUMNS,
        THREE_COLUMNS,
    ),
    # Accounts are picked evenly on a logarithmic scale, so of 100,000 the first ten have a fifth of the events.
    "skewed-keys": ViewShape({"totals": JOINED}, "floor(accounts ** (spread / accounts))::BIGINT - 1"),
    "running-sum": ViewShape(
        {"running": "SELECT id, sum(amount) OVER (PARTITION BY account ORDER BY id) AS balance FROM event"}
    ),
    "top-per-group": ViewShape(
        {
            "largest": """
            SELECT account, id, amount FROM event
            QUALIFY row_number() OVER (PARTITION BY account ORDER BY amount DESC, id) <= 3"""
        }
    ),
    "moving-sum": ViewShape(
        {"moving": "SELECT id, sum(amount) OVER (ORDER BY id ROWS 9 PRECEDING) AS recent FROM event"}
    ),
    "five-level-chain": ViewShape(
        {
            "cleaned": "SELECT id, account, amount FROM event WHERE amount >= 100",
            "placed": "SELECT cleaned.*, region FROM cleaned JOIN owner USING (account)",
            "by_account": "SELECT region, account, sum(amount) AS amount FROM placed GROUP BY ALL",
            "by_region": "SELECT region, sum(amount) AS amount, max(amount) AS largest FROM by_account GROUP BY ALL",
            "leaders": "SELECT * FROM by_region ORDER BY amount DESC, region LIMIT 10",
        }
    ),
    "many-files": ViewShape({"totals": JOINED}, many_files=True),
}


def one_event(key: int) -> str:
    return f"VALUES ({key}, 1, 1, {key % 1000}, 'written')"


def scattered(rows: int, number: int) -> int:
    return (number + 1) * 7919 % rows


def overlapping(rows: int, number: int) -> str:
    """1% of the table: half of them scattered keys that it has, and half new ones."""
    return events(rows, f"range({number % 200}, {2 * rows}, 200)")


# The statement for a table of some rows, by its number in a series. The table has a primary key.
ROW_STATEMENTS: dict[str, Callable[[int, int], str]] = {
    "insert": lambda rows, number: f"INSERT INTO event {one_event(2 * rows + number)}",
    "update": lambda rows, number: f"UPDATE event SET amount = amount + 1 WHERE id = {scattered(rows, number)}",
    "upsert": lambda rows, number: f"INSERT OR REPLACE INTO event {one_event(scattered(2 * rows, number))}",
    "delete": lambda rows, number: f"DELETE FROM event WHERE id = {scattered(rows, number)}",
}
BATCH_STATEMENTS: dict[str, Callable[[int, int], str]] = {
    "bulk-upsert": lambda rows, number: (
        f"""
        INSERT INTO event {overlapping(rows, number)}
        ON CONFLICT DO UPDATE SET amount = event.amount + excluded.amount"""
    ),
    "merge": lambda rows, number: (
        f"""
        MERGE INTO event USING ({overlapping(rows, number + 100)}) AS source ON event.id = source.id
        WHEN MATCHED AND source.amount < 100 THEN DELETE
        WHEN MATCHED THEN UPDATE SET amount = event.amount + source.amount
        WHEN NOT MATCHED THEN INSERT"""
    ),
}
