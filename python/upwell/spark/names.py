"""Which column a name means."""

import difflib
import re
from collections.abc import Sequence

from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.frame import Column, Visibility
from upwell.spark.tree import Name, Node, Position, Star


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


def starred(columns: Sequence[Column], star: Star) -> list[Node] | None:
    """The columns that a star stands for, or None if its target is no table, and so must be a struct."""
    outputs = [column for column in columns if column.visibility is Visibility.OUTPUT]
    chosen = outputs
    # Each side of a join with USING still has its own key.
    keys = [column for column in columns if column.is_key and column.visibility is Visibility.HIDDEN]
    if star.target:
        chosen = [column for column in keys + outputs if is_qualified_by(column, star.target)]
    elif (plan := star.plan) is not None:
        own = {place: column for column in keys + outputs if (place := column.lineage.get(plan)) is not None}
        if not own:
            raise AnalysisError("the star belongs to a DataFrame that is not an input here")
        chosen = [own[place] for place in sorted(own)]
    if star.target and not chosen:
        return None
    if star.pattern is not None:
        chosen = [column for column in chosen if re.fullmatch(star.pattern, column.name, re.IGNORECASE)]
    for name in star.excluded:
        if not (found := find_column(columns, name)):
            raise unresolved(columns, name)
        if found[1]:
            raise UnsupportedError("EXCEPT of a nested field")
        chosen = [column for column in chosen if column is not found[0]]
    positions = {id(column): Position(at) for at, column in enumerate(outputs)}
    return [positions.get(id(column)) or Name((*star.target, column.name), star.plan) for column in chosen]


def unresolved(columns: Sequence[Column], name: Name) -> AnalysisError:
    spelled = ".".join(name.parts)
    known = [column.name for column in columns if column.visibility is Visibility.OUTPUT]
    if name.plan is not None and spelled in known:
        return AnalysisError(f"the column {spelled} belongs to a DataFrame that is not an input here")
    nearest = difflib.get_close_matches(spelled, known, n=5, cutoff=0)
    return AnalysisError(f"there is no column {spelled}" + (f"; the nearest are {', '.join(nearest)}" if known else ""))


def _only(found: list[Column], name: Name) -> Column:
    if name.plan is not None:
        # Where a DataFrame is joined to one that was made from it, its own side is meant.
        found = [a for a in found if all(a.lineage.keys() <= b.lineage.keys() for b in found)] or found
    found = [column for column in found if column.visibility is Visibility.OUTPUT] or found
    if found[0].visibility is not Visibility.DROPPED and len({column.value.sql for column in found}) > 1:
        raise AnalysisError(f"the column {'.'.join(name.parts)} is ambiguous; give its DataFrame or table an alias")
    return found[0]
