"""Faults in a user's pipeline, and where in its files they are."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from upwell.pipelines.names import Name
from upwell.spark import AnalysisError


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class PipelineError(Exception):
    """Without a place, `explained` finds one."""

    def __init__(self, message: str, place: Place | str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.message}".removeprefix(f"{Path.cwd()}{os.sep}") if self.place else self.message


class UpstreamError(PipelineError):
    """A dataset has no fault of its own, as far as it got, but reads this one."""

    reason = "it reads {}, which failed or was skipped"

    def __init__(self, dataset: Name) -> None:
        super().__init__(self.reason.format(dataset))
        self.dataset = dataset


class NoRowsYetError(UpstreamError):
    reason = "it depends on the rows of {}, which a dry run does not build"


@contextmanager
def explained(folder: Path, place: Place) -> Iterator[None]:
    """Makes any exception a PipelineError at the last line that ran in `folder`, or else at `place`."""
    try:
        yield
    except PipelineError as error:
        error.place = error.place or _last_line(error, folder) or place
        raise
    except AnalysisError as error:
        # For text that no Python file passed on, the location is that of whatever started the run.
        own = error.location if Path(error.location or "").is_relative_to(folder.resolve()) else None
        raise PipelineError(error.reason, own or _last_line(error, folder) or place) from error
    except SyntaxError as error:
        raise PipelineError(
            f"SyntaxError: {error.msg}", Place(error.filename or place.file, error.lineno or 1)
        ) from None
    except (Exception, SystemExit) as error:
        raise PipelineError(f"{type(error).__name__}: {error}", _last_line(error, folder) or place) from error


def _last_line(error: BaseException, folder: Path) -> Place | None:
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        file = Path(frame.f_code.co_filename)
        package = str(frame.f_globals.get("__package__")).partition(".")[0]
        if file.is_relative_to(folder.resolve()) and package != "upwell" and "site-packages" not in file.parts:
            return Place(str(file), line)
    return None
