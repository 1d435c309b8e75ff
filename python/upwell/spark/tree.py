"""Expressions before their names and types are known. Both the client's plans and SQL text become these."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pyspark.sql.types import DataType

from upwell.spark.frame import Frame
from upwell.spark.typed import Typed


@dataclass(frozen=True)
class Node:
    location: str | None = field(default=None, kw_only=True, compare=False)

    def children(self) -> Iterator["Node"]:
        for value in vars(self).values():
            yield from (item for item in (value if isinstance(value, tuple) else [value]) if isinstance(item, Node))

    def mapped(self, change: Callable[["Node"], "Node"]) -> Self:
        """With each child changed."""

        def changed(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(changed, value))
            return change(value) if isinstance(value, Node) else value

        return replace(self, **{name: changed(value) for name, value in vars(self).items()})


@dataclass(frozen=True)
class Constant(Node):
    value: Typed


@dataclass(frozen=True)
class Name(Node):
    """`plan` is the id of the DataFrame in `df["name"]`."""

    parts: tuple[str, ...]
    plan: int | None = None


@dataclass(frozen=True)
class Position(Node):
    """An output of the input, counted from 0."""

    index: int


@dataclass(frozen=True)
class Star(Node):
    target: tuple[str, ...] = ()
    plan: int | None = None
    excluded: tuple[Name, ...] = ()
    pattern: str | None = None


@dataclass(frozen=True)
class Alias(Node):
    """Only a generator takes several names."""

    value: Node
    names: tuple[str, ...]


@dataclass(frozen=True)
class SortKey(Node):
    value: Node
    is_descending: bool = False
    has_nulls_first: bool = True


@dataclass(frozen=True)
class Keyword(Node):
    name: str
    value: Node


@dataclass(frozen=True)
class Call(Node):
    name: str
    arguments: tuple[Node, ...] = ()
    is_distinct: bool = False
    ignores_nulls: bool = False
    filter: Node | None = None
    order: tuple[SortKey, ...] = ()


@dataclass(frozen=True)
class Cast(Node):
    value: Node
    type: DataType
    is_try: bool = False


@dataclass(frozen=True)
class Extract(Node):
    """A field of a struct, an element of an array or a value of a map."""

    value: Node
    key: Node


@dataclass(frozen=True)
class WithField(Node):
    """No `value` drops the field."""

    struct: Node
    path: tuple[str, ...]
    value: Node | None


@dataclass(frozen=True)
class Function(Node):
    parameters: tuple[str, ...]
    body: Node


@dataclass(frozen=True)
class Bound(Node):
    """An end of a window's frame. With no distance it is unbounded, or the current row."""

    side: Literal["PRECEDING", "FOLLOWING", "CURRENT ROW"]
    distance: Node | None = None


@dataclass(frozen=True)
class Over(Node):
    call: Node
    partition: tuple[Node, ...] = ()
    order: tuple[SortKey, ...] = ()
    unit: Literal["ROWS", "RANGE"] = "RANGE"
    bounds: tuple[Bound, ...] = ()


@dataclass(frozen=True)
class Subquery(Node):
    kind: Literal["scalar", "exists", "in"]
    build: Callable[[], Frame]
    values: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Udf:
    """`style` is one of PySpark's `PythonEvalType`."""

    name: str
    function: Callable[..., Any]
    type: DataType
    style: int
    is_deterministic: bool


@dataclass(frozen=True)
class UdfCall(Node):
    udf: Udf
    arguments: tuple[Node, ...]


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        pending.extend(node.children())


def unaliased(node: Node) -> Node:
    return unaliased(node.value) if isinstance(node, Alias) else node


def call(name: str, *arguments: Node) -> Call:
    return Call(name, arguments)
