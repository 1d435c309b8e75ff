"""A dry run's stage: a temporary lake in which the engine checks each definition, over empty copies of the sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import upwell
from upwell.pipelines.host import PipelineHost, register
from upwell.pipelines.plans import Plan
from upwell.pipelines.project import Project
from upwell.pipelines.store import Consent, Store
from upwell.spark import quote_name, to_duckdb


@contextmanager
def temporary_lake() -> Iterator[upwell.Connection]:
    with TemporaryDirectory() as folder, upwell.connect(folder) as lake:
        yield lake


class Rehearsal:
    def __init__(self, stage: upwell.Connection, project: Project, host: PipelineHost) -> None:
        self._stage = stage
        self._host = host
        self._store = Store(stage, project, Consent())
        self._copied: set[object] = set()

    def check(self, plan: Plan) -> None:
        """The datasets that it reads have been checked."""
        for name in self._host.tables.keys() - self._copied:
            fields = self._host.tables[name].fields
            columns = ", ".join(f"{quote_name(field.name)} {to_duckdb(field.dataType)}" for field in fields)
            self._stage.execute(f"CREATE SCHEMA IF NOT EXISTS {quote_name(name.schema)}")
            self._stage.execute(f"CREATE TABLE {name.sql} ({columns})")
        for key in self._host.functions.keys() - self._copied:
            register(self._stage, self._host.functions[key])
        self._copied |= {*self._host.tables, *self._host.functions}
        self._store.define_empty(plan)
