"""A dataset as streaming tables and materialized views. The translator makes these, and the store carries them out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from upwell.pipelines.definitions import Dataset, Expectation, Kind
from upwell.pipelines.names import Name
from upwell.spark import Frame, quote_value

type Columns = list[list[str]]  # Names, with their types in DuckDB.

SKIP_CHANGES = ", skip_change_commits := true"


@dataclass(frozen=True)
class Streamed:
    """A note on a frame that has the new rows of this table, or else of a source outside the lake."""

    table: Name | None


@dataclass(frozen=True)
class Settled:
    """A note on a frame that stands for a stream, but reads stored tables whole. A materialized view keeps it."""


@dataclass(frozen=True)
class Stored:
    """A streaming table if it has `flows`, each with its SQL, and otherwise a materialized view."""

    name: Name
    query: str
    flows: Mapping[str, str] = field(default_factory=dict)
    streams: frozenset[Name | None] = frozenset()
    clauses: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_frame(cls, name: Name, frame: Frame, flows: Mapping[str, Frame] | None = None) -> "Stored":
        if not frame.is_streaming:
            return cls(name, frame.sql)
        streams = frozenset(note.table for note in frame.notes if isinstance(note, Streamed))
        return cls(name, frame.sql, {flow: rows.sql for flow, rows in (flows or {"": frame}).items()}, streams)

    @property
    def is_streaming(self) -> bool:
        return bool(self.flows)


@dataclass(frozen=True)
class Plan:
    """Each of `objects` comes after those that it reads. `frame` is what other datasets read.

    The counts of the expectations are the one row of the view `counter`, if there is one. Otherwise the refreshes of
    the streaming tables give them.
    """

    dataset: Dataset
    kind: Kind
    frame: Frame
    objects: Sequence[Stored]
    reads: Sequence[Name]
    sources: Mapping[str, Columns]
    counter: Name | None = None

    @property
    def expectations(self) -> Sequence[Expectation]:
        return self.dataset.expectations


class Draft:
    """What the translation of one dataset has gathered so far."""

    def __init__(self, name: Name) -> None:
        self.name = name
        self.flow = name.table
        self.reads: dict[Name, None] = {}
        self.sources: dict[str, Columns] = {}
        self._states: dict[tuple[str, str], dict[str, int]] = {}
        self._hidden: dict[Name, Stored] = {}

    def state_name(self, kind: str, identity: str) -> str:
        """Numbered within the flow and the kind, so that an edit which adds another kind renames nothing.

        An operator may be translated many times, and gets the same name each time.
        """
        numbers = self._states.setdefault((self.flow, kind), {})
        name = f"{kind}{numbers.setdefault(identity, len(numbers) + 1)}"
        return name if self.flow == self.name.table else f"{self.flow}__{name}"

    def hide(self, role: str, frame: Frame, flows: Mapping[str, Frame] | None = None) -> Name:
        """Stores the frame's rows out of sight."""
        name = self.name.hidden(role)
        self._hidden[name] = Stored.of_frame(name, frame, flows)
        return name

    def with_hidden(self, objects: Iterable[Stored], result: Frame) -> list[Stored]:
        """Leaves out what served only a DataFrame that the user's function looked at and threw away."""
        needed = list(objects)
        for hidden in reversed(self._hidden.values()):
            mentions = (hidden.name.sql, quote_value(hidden.name.sql))
            readers = [reader.query for reader in needed] + ([] if result.is_streaming else [result.sql])
            if any(mention in reader for mention in mentions for reader in readers):
                needed.insert(0, hidden)
        return needed


def is_settled(frame: Frame) -> bool:
    return Settled() in frame.notes


def is_stream(frame: Frame) -> bool:
    """As the user's code sees it."""
    return frame.is_streaming or is_settled(frame)
