"""Whether an operator can add to its input's SELECT, or must make that a subquery."""

import re
from collections.abc import Sequence
from dataclasses import replace

from upwell.spark import tree
from upwell.spark.context import Context
from upwell.spark.frame import Column, Frame, Visibility
from upwell.spark.functions.registry import Kind
from upwell.spark.resolver import Scope, kind_of
from upwell.spark.typed import LONGEST_REPEATED_SQL

_REFERENCE = re.compile(r'_t\d+\."(?:[^"]|"")*"')


def scope_for(context: Context, frame: Frame, nodes: Sequence[tree.Node]) -> tuple[Frame, Scope]:
    """The frame in a form that these expressions can be added to, and their scope.

    The SQL of a column is copied to where it is used, so a long one is put in a subquery first.
    """
    inner = list(tree.walk(node for node in nodes if not _is_passed_on(tree.unaliased(node))))
    every = [*map(tree.unaliased, nodes), *inner]
    used = [column for column in frame.columns if len(column.value.sql) > LONGEST_REPEATED_SQL]
    wants_layers = any(_needs_layer(context, node) for node in inner) or _uses_own_aliases(frame, nodes)
    if frame.is_sealed or _mentioned(frame, used, inner) or (wants_layers and not (frame.alias and is_plain(frame))):
        dropped = [column for column in frame.columns if column.visibility is Visibility.DROPPED]
        kept = frame.without(Visibility.DROPPED).columns + tuple(_mentioned(frame, dropped, every))
        frame = context.nested(frame.with_columns(kept))
    return frame, Scope(context, frame.columns, frame.alias if is_plain(frame) else "")


def is_plain(frame: Frame) -> bool:
    """Whether it computes nothing."""
    values = [column.value for column in frame.columns] + [key for key, _ in frame.order]
    return all(_REFERENCE.fullmatch(value.sql) for value in values)


def opened(context: Context, frame: Frame) -> Frame:
    return context.nested(frame.without(Visibility.DROPPED)) if frame.is_sealed else frame


def unordered(frame: Frame) -> Frame:
    return frame if frame.limit else replace(frame, order=())


def _is_passed_on(node: tree.Node) -> bool:
    is_star = isinstance(node, tree.Star) and not node.target
    return is_star or isinstance(node, tree.Position) or (isinstance(node, tree.Name) and len(node.parts) == 1)


def _mentioned(frame: Frame, columns: Sequence[Column], nodes: Sequence[tree.Node]) -> list[Column]:
    names: set[str] = set()
    for node in nodes if columns else ():
        match node:
            case tree.Name(parts=parts) | tree.Star(target=parts) if parts:
                names.update(map(str.lower, parts))
            case tree.Position():
                names.add(frame.outputs[node.index].name.lower())
            case tree.Star() | tree.Subquery():
                names.update(column.name.lower() for column in frame.outputs)
    return [column for column in columns if column.name.lower() in names]


def _uses_own_aliases(frame: Frame, nodes: Sequence[tree.Node]) -> bool:
    own = {node.names[0].lower() for node in nodes if isinstance(node, tree.Alias)}
    own -= {column.name.lower() for column in frame.columns}
    return bool(own) and any(isinstance(node, tree.Name) and node.parts[0].lower() in own for node in tree.walk(nodes))


def _needs_layer(context: Context, node: tree.Node) -> bool:
    match node:
        case tree.UdfCall():
            return not node.udf.is_deterministic
        case tree.Call() if node.name in context.udfs:
            return not context.udfs[node.name].is_deterministic
        case tree.Call(name="window"):
            return len(node.arguments) > 2
    return isinstance(node, tree.Over) or kind_of(node) in (Kind.VOLATILE, Kind.GENERATOR)
