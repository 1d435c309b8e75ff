"""Random tables, and the statements that change them."""

from dataclasses import dataclass, replace
from itertools import count

from fuzz.relations import Relation
from fuzz.values import KIND_WEIGHTS, LITERALS, NON_FINITE, Column, Kind, joined

# A small file is rewritten at each change. Filler rows, which no view or change selects, make one large enough to get
# deletion vectors and to lie beside other files.
FILLER_ROWS = 2100
NOT_FILLER = "coalesce(a, 0) < 1000"
# DuckDB gets only what stands before this in a statement.
LAKE_ONLY = "/* lake only */"
UPKEEP = [
    ["OPTIMIZE {0}"],
    ["OPTIMIZE {0} ZORDER BY (b)"],
    ["VACUUM RETAIN 0 HOURS"],
    ["ALTER TABLE {0} CLUSTER BY (b)"],
    ["ALTER TABLE {0} SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"],
    ["ALTER TABLE {0} ADD COLUMN spare INT DEFAULT 1", "ALTER TABLE {0} DROP COLUMN spare"],
    ["ALTER TABLE {0} RENAME COLUMN a TO z", "OPTIMIZE {0} FULL", "ALTER TABLE {0} RENAME COLUMN z TO a"],
]


@dataclass(frozen=True)
class Change:
    """A statement. An INSERT's rows are apart, so that they can be shrunk."""

    table: str
    text: str
    rows: tuple = ()

    def sql(self):
        return self.text + ", ".join(self.rows)


@dataclass(frozen=True)
class Table:
    name: str
    relation: Relation
    create: str


class TableWriter:
    def __init__(self, random, name):
        self.random = random
        self.name = name
        kinds = [Kind.INT, *random.choices(list(KIND_WEIGHTS), KIND_WEIGHTS.values(), k=random.randint(1, 3))]
        self.columns = [Column(name, kind) for name, kind in zip("abcd", kinds, strict=False)]
        self.key = [Column("id", Kind.INT)] if random.random() < 0.3 else []
        self.null_share = random.choice([0, 0.15, 0.15, 0.35])
        self.non_finite = NON_FINITE if random.random() < 0.1 else []
        self.has_filler = random.random() < 0.15
        self._ids = count()
        self._last_row = None

    def table(self):
        integer = self.random.choice(["INT", "INT", "BIGINT"])
        declared = [f"{name} {integer if kind == Kind.INT else kind.value}" for name, kind in self.columns]
        declared += ["id INT PRIMARY KEY"] * len(self.key)
        rows = f"FROM {self.name} WHERE {NOT_FILLER}" if self.has_filler else self.name
        create = f"CREATE TABLE {self.name} ({', '.join(declared)})"
        if not self.has_filler and self.random.random() < 0.2:
            create += f" {LAKE_ONLY} PARTITIONED BY (a)"
        return Table(self.name, Relation(rows, self.columns + self.key), create)

    def load(self):
        insert = self._insert(self.random.randint(4, 10))
        if self.has_filler:
            values = ["i", *(self._value(column.kind) for column in self.columns[1:]), *["i"] * len(self.key)]
            filler = f"SELECT {', '.join(values)} FROM range(1000, {1000 + FILLER_ROWS}) r(i)"
            return [replace(insert, text=f"INSERT INTO {self.name} {filler} UNION ALL VALUES ")]
        return [insert] if self.random.random() < 0.95 else []

    def changes(self):
        makers = {
            self._append: 9,
            self._delete: 5,
            self._update: 5,
            self._change_twice: 2,
            self._insert_then_delete: 1,
            self._merge: 1,
            self._tend: 3,
            self._empty: 0.3,
            self._replace_all: 0.6,
        }
        chosen = self.random.choices(list(makers), makers.values(), k=self.random.choice([1, 1, 2, 3]))
        return [change for make in chosen for change in make()]

    def _value(self, kind):
        if self.random.random() < self.null_share:
            return "NULL"
        return self.random.choice(LITERALS[kind] + (self.non_finite if kind == Kind.DOUBLE else []))

    def _row(self):
        if self._last_row is None or self.random.random() > 0.2:
            self._last_row = [self._value(column.kind) for column in self.columns]
        return f"({', '.join(self._last_row + [str(next(self._ids)) for _ in self.key])})"

    def _condition(self):
        name, kind = self.random.choice(self.columns + self.key)
        operator = self.random.choice(["IS NOT DISTINCT FROM"] * 4 + ["<", ">"])
        return f"{name} {operator} {self._value(kind)}"

    def _statement(self, text, *conditions):
        if conditions and self.has_filler:
            conditions += (NOT_FILLER,)
        return Change(self.name, f"{text} WHERE {' AND '.join(conditions)}" if conditions else text)

    def _insert(self, row_count):
        return Change(self.name, f"INSERT INTO {self.name} VALUES ", tuple(self._row() for _ in range(row_count)))

    def _append(self):
        return [self._insert(self.random.randint(1, 3))]

    def _delete(self):
        extreme = f"a = (SELECT {self.random.choice(['min', 'max'])}(a) FROM {self.name} WHERE {NOT_FILLER})"
        condition = extreme if self.random.random() < 0.25 else self._condition()
        return [self._statement(f"DELETE FROM {self.name}", condition)]

    def _update(self):
        name, kind = self.random.choice(self.columns)
        value = f"({name} + 1) % 4" if kind == Kind.INT and self.random.random() < 0.4 else self._value(kind)
        return [self._statement(f"UPDATE {self.name} SET {name} = {value}", self._condition())]

    def _change_twice(self):
        second = self.random.choice(["a - 1", "a - 2"])
        return [self._statement(f"UPDATE {self.name} SET a = {value}", "a IS NOT NULL") for value in ("a + 1", second)]

    def _insert_then_delete(self):
        insert = self._insert(2)
        return [insert, self._statement(f"DELETE FROM {self.name} WHERE a IS NOT DISTINCT FROM {self._last_row[0]}")]

    def _merge(self):
        columns = self.columns + self.key
        row = self._row()
        action = self.random.choice(["DELETE", f"UPDATE SET b = {self._value(self.columns[1].kind)}"])
        return [
            self._statement(
                f"MERGE INTO {self.name} USING (VALUES {row}) new({joined(columns)}) ON {self.name}.a = new.a "
                f"WHEN MATCHED THEN {action} WHEN NOT MATCHED THEN INSERT VALUES {row}"
            )
        ]

    def _tend(self):
        steps = self.random.choice(UPKEEP)
        if self.columns[1].kind == Kind.LIST and "(b)" in steps[0]:
            return []
        return [Change(self.name, f"{LAKE_ONLY} {text.format(self.name)}") for text in steps]

    def _empty(self):
        if self.random.random() < 0.5:
            return [self._statement(f"TRUNCATE {self.name}")]
        return [self._statement(f"DELETE FROM {self.name}", "true")]

    def _replace_all(self):
        return [*self._empty(), self._insert(self.random.randint(3, 8))]
