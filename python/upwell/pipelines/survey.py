"""Finds all the unsupported functions of a DataFrame, where its translation stops at the first fault."""

from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from upwell.pipelines.errors import PipelineError
from upwell.spark import AnalysisError, UnsupportedError, tree
from upwell.spark.functions.registry import all_functions

# The resolver has these itself.
_BUILT_IN = ("struct", "window")


def unsupported_in(rows: DataFrame) -> Iterator[PipelineError]:
    """Needs no schema, so it works even if a dataset that `rows` reads has failed."""
    connected: Any = rows
    client = connected.sparkSession.client
    context = client.new_context()
    known = {*all_functions(), *context.udfs, *_BUILT_IN}
    for expression in _expressions(connected._plan.plan(client)):
        try:
            root = client.reader(context).expressions.read(expression)
        except AnalysisError as error:
            # Anything else may come of reading the expression out of its place.
            if isinstance(error, UnsupportedError) and not expression.HasField("sort_order"):
                yield PipelineError(error.reason, error.location)
            continue
        for node in tree.walk([root]):
            if isinstance(node, tree.Call) and node.name not in known:
                yield PipelineError(
                    UnsupportedError(f"the function {node.name}").reason, node.location or root.location
                )


def _expressions(message: Any) -> Iterator[proto.Expression]:
    for field, value in message.ListFields():
        if field.message_type is None or field.message_type.GetOptions().map_entry:
            continue
        for part in value if field.is_repeated else [value]:
            if isinstance(part, proto.Expression):
                yield part
            else:
                yield from _expressions(part)
