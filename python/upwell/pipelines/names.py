"""The names of tables."""

import csv
from dataclasses import dataclass

from upwell.spark import quote_name

DEFAULT_SCHEMA = "default"
HIDDEN_SCHEMA = "_pipelines"


@dataclass(frozen=True, eq=False)
class Name:
    """Compares without case, as in the lake."""

    schema: str
    table: str

    @classmethod
    def of_listing(cls, text: str) -> "Name":
        """From the way in which the engine lists it."""
        *schema, table = next(csv.reader([text], delimiter="."))
        return cls(schema[0] if schema else DEFAULT_SCHEMA, table)

    @property
    def sql(self) -> str:
        return quote_name(self.schema, self.table)

    @property
    def key(self) -> str:
        return self.sql.lower()

    def hidden(self, role: str) -> "Name":
        """Of an object that serves this dataset."""
        return Name(HIDDEN_SCHEMA, f"{self.schema}__{self.table}__{role}")

    def __str__(self) -> str:
        return self.table if self.schema.lower() == DEFAULT_SCHEMA else f"{self.schema}.{self.table}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Name) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)
