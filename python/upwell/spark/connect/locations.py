"""The user's file and line for each expression and plan. PySpark's own record has only some expressions."""

import sys
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import pyspark
from pyspark.errors import utils
from pyspark.sql.connect import proto
from pyspark.sql.connect.expressions import Expression
from pyspark.sql.connect.plan import LogicalPlan

_LIBRARIES = (str(Path(pyspark.__file__).parent), str(Path(__file__).parents[2]))


def user_location() -> str | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else None


def location_of(message: proto.Expression | proto.Relation) -> str | None:
    return message.common.origin.python_origin.call_site or None


@cache
def record_locations() -> None:
    make_plan, make_relation = LogicalPlan.__init__, LogicalPlan._create_proto_relation

    def init_expression(self: Any) -> None:
        self.origin = _origin()

    def init_plan(self: Any, *arguments: Any, **keywords: Any) -> None:
        make_plan(self, *arguments, **keywords)
        self.origin = _origin()

    def create_relation(self: Any) -> proto.Relation:
        relation = make_relation(self)
        relation.common.origin.CopyFrom(self.origin)
        return relation

    utils._enable_debugging_cache = False  # type: ignore[assignment]
    Expression.__init__ = init_expression  # type: ignore[method-assign]
    LogicalPlan.__init__ = init_plan  # type: ignore[method-assign]
    LogicalPlan._create_proto_relation = create_relation  # type: ignore[method-assign]


def _origin() -> proto.Origin:
    return proto.Origin(python_origin=proto.PythonOrigin(call_site=user_location() or ""))
