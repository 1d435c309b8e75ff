"""What one translation knows besides the plan."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

from upwell.spark.frame import Frame, Visibility
from upwell.spark.host import Host
from upwell.spark.tree import Name, Udf
from upwell.spark.typed import Typed

type View = Callable[[Context], Frame]
type OuterNames = Callable[[Name], Typed | None]


@dataclass(frozen=True)
class Context:
    """`views` are the temporary views and CTEs in reach, by their names in lower case."""

    host: Host
    views: Mapping[str, View]
    udfs: Mapping[str, Udf]
    settings: Mapping[str, str]
    outer: list[OuterNames] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def new_name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def nested(self, frame: Frame) -> Frame:
        return frame.nested(self.new_name("_t"))

    def with_views(self, views: Mapping[str, View]) -> "Context":
        return replace(self, views=views)

    @contextmanager
    def inside(self, names: OuterNames) -> Iterator[None]:
        """While a subquery is translated, which may use the names around it."""
        self.outer.append(names)
        try:
            yield
        finally:
            self.outer.pop()

    def table(self, name: tuple[str, ...], options: Mapping[str, str], *, is_streaming: bool) -> Frame:
        if view := self.views.get(".".join(name).lower()):
            return adopted(view(self), name)
        return adopted(self.host.table(name, options, is_streaming=is_streaming), name)


def adopted(frame: Frame, qualifier: tuple[str, ...] = ()) -> Frame:
    """A frame from elsewhere, whose aliases and plans mean nothing here."""
    kept = frame.without(Visibility.DROPPED).columns
    columns = tuple(replace(column, qualifier=qualifier, lineage={}) for column in kept)
    return replace(frame, columns=columns, is_sealed=True)
