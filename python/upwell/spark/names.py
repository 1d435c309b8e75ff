"""Which column a name means."""

import difflib
from collections.abc import Sequence

from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Column, Visibility
from upwell.spark.tree import Name


def is_qualified_by(column: Column, qualifier: Sequence[str]) -> bool:
    own = column.qualifier[max(len(column.qualifier) - len(qualifier), 0) :]
    return [part.lower() for part in own] == [part.lower() for part in qualifier]


def find_column(columns: Sequence[Column], name: Name) -> tuple[Column, tuple[str, ...]] | None:
    """The column, and the rest of the name, which is a path of fields in it."""
    lowered = [part.lower() for part in name.parts]
    named = [column for column in columns if column.name.lower() in lowered]
    if name.plan is not None:
        named = [column for column in named if name.plan in column.lineage]
    for visible in ((Visibility.OUTPUT, Visibility.HIDDEN), (Visibility.DROPPED,)):
        for at in reversed(range(len(lowered))):
            found = [c for c in named if c.visibility in visible and c.name.lower() == lowered[at]]
            if at == 0 and name.plan is None:
                found = [c for c in found if not (c.is_key and c.visibility is Visibility.HIDDEN)]
            if found := [column for column in found if is_qualified_by(column, lowered[:at])]:
                return _only(found, name), name.parts[at + 1 :]
    if name.plan is None:
        return None
    # A column of a DataFrame keeps its identity when an alias gives it another qualifier.
    return find_column(columns, Name(name.parts[1:], name.plan)) if len(lowered) > 1 else None


def unresolved(columns: Sequence[Column], name: Name) -> AnalysisError:
    spelled = ".".join(name.parts)
    known = [column.name for column in columns if column.visibility is Visibility.OUTPUT]
    if name.plan is not None and spelled in known:
        return AnalysisError(f"the column {spelled} belongs to a DataFrame that is not an input here")
    nearest = difflib.get_close_matches(spelled, known, n=5, cutoff=0)
    return AnalysisError(f"there is no column {spelled}" + (f"; the nearest are {', '.join(nearest)}" if known else ""))


def _only(found: list[Column], name: Name) -> Column:
    if (plan := name.plan) is not None:
        # In a self-join, the side that is fewer operators away from the DataFrame is the one that is meant.
        distances = [column.lineage[::-1].index(plan) for column in found]
        found = [column for column, distance in zip(found, distances, strict=True) if distance == min(distances)]
    found = [column for column in found if column.visibility is Visibility.OUTPUT] or found
    if found[0].visibility is not Visibility.DROPPED and len({column.value.sql for column in found}) > 1:
        raise AnalysisError(f"the column {'.'.join(name.parts)} is ambiguous; give its DataFrame or table an alias")
    return found[0]
