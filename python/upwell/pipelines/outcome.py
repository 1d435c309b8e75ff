"""What a run did to each dataset."""

from dataclasses import dataclass, field
from enum import StrEnum

from upwell.pipelines.definitions import Action, Kind
from upwell.pipelines.names import Name


class State(StrEnum):
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"  # It reads a dataset that failed.
    VALID = "VALID"  # In a dry run.
    UNCHECKED = "UNCHECKED"  # In a dry run, it needs rows that are not there yet.
    REMOVED = "REMOVED"  # It is in the lake, and no longer in the code.


@dataclass(frozen=True)
class Tally:
    expectation: str
    action: Action
    passed: int
    failed: int


@dataclass
class Outcome:
    name: Name
    kind: Kind
    state: State
    mode: str | None = None
    rows_inserted: int | None = None
    rows_deleted: int | None = None
    late_rows: int = 0
    rescued_rows: int = 0
    duration_ms: float | None = None
    tallies: list[Tally] = field(default_factory=list)
    message: str | None = None

    @property
    def is_failure(self) -> bool:
        return self.state in (State.FAILED, State.SKIPPED)

    @property
    def is_news(self) -> bool:
        """Whether a continuous run has something to tell of it."""
        return self.is_failure or self.mode not in (None, "NO_DATA")
