"""Turns datasets into plans, each when it is first needed, which is how their dependencies are found."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from pyspark.sql import DataFrame

import upwell
from upwell.pipelines import survey
from upwell.pipelines.assembly import Assembly
from upwell.pipelines.definitions import Dataset, Definitions, Flow, Kind
from upwell.pipelines.errors import NoRowsYetError, PipelineError, UpstreamError, explained
from upwell.pipelines.expectations import Checks
from upwell.pipelines.host import PipelineHost, Run
from upwell.pipelines.loading import load
from upwell.pipelines.names import Name
from upwell.pipelines.plans import Plan, is_stream
from upwell.pipelines.project import Project
from upwell.pipelines.schemas import require_distinct_names
from upwell.spark import AnalysisError, Frame, make_session, to_expression, to_frame


class Translator:
    def __init__(self, project: Project, lake: upwell.Connection, run: Run) -> None:
        self._project = project
        self._definitions = Definitions(project.schema)
        self.host = PipelineHost(lake, self._definitions, self, run)
        self._spark = make_session(self.host, project.configuration)
        self._resolve = partial(to_expression, self._spark)
        self._plans: dict[Name, Plan | PipelineError] = {}
        self._dataframes: dict[tuple[Name, str], DataFrame] = {}
        self._path: list[Name] = []
        self.datasets: dict[Name, Dataset] = {}

    @contextmanager
    def loaded(self) -> Iterator[None]:
        """Reads the files. Their imports keep working within this block."""
        with load(self._project, self._definitions, self._spark):
            self.datasets = self._definitions.datasets
            yield

    def find(self, written: Sequence[str]) -> list[Name]:
        """Of a command line, where commas may part the names too."""
        try:
            names = [self._definitions.name(name) for text in written for name in text.split(",")]
        except AnalysisError as error:
            raise PipelineError(error.reason) from None
        if unknown := [name for name in names if name not in self.datasets]:
            raise PipelineError(f"the pipeline has no dataset {unknown[0]}, only {', '.join(map(str, self.datasets))}")
        return names

    def plan(self, name: Name) -> Plan:
        if name in self._path:
            cycle = [*self._path[self._path.index(name) :], name]
            raise PipelineError(f"these datasets read each other in a cycle: {' -> '.join(map(str, cycle))}")
        if name not in self._plans:
            dataset = self.datasets[name]
            self._path.append(name)
            try:
                with explained(self._project.folder, dataset.place):
                    self._plans[name] = self._translate(dataset)
            except PipelineError as error:
                self._plans[name] = error
            finally:
                self._path.pop()
        plan = self._plans[name]
        if isinstance(plan, PipelineError):
            raise plan
        return plan

    def forget_what_may_change(self) -> None:
        """Between the rounds of a continuous run, in which a query may get another answer or a fault may go."""
        if self.host.has_run_query or any(isinstance(plan, PipelineError) for plan in self._plans.values()):
            self._plans.clear()
            self.host.tables.clear()

    def unsupported_in(self, name: Name) -> list[PipelineError]:
        results = (rows for (target, _), rows in self._dataframes.items() if target == name)
        return [error for rows in results for error in survey.unsupported_in(rows)]

    def is_defined(self, name: Name) -> bool:
        return name in self.datasets

    def read(self, name: Name, *, is_streaming: bool) -> Frame:
        try:
            plan = self.plan(name)
        except PipelineError as error:
            if name in self._path or isinstance(error, NoRowsYetError):
                raise
            raise UpstreamError(name) from None
        if plan.kind is not Kind.VIEW:
            return plan.frame
        if is_streaming != is_stream(plan.frame):
            problem = "no stream, so it cannot" if is_streaming else "a stream, so it must"
            raise AnalysisError(f"the view {name} reads {problem} be read as one")
        if not plan.frame.is_streaming:
            return plan.frame
        # Each reader has its own positions and state.
        return Checks.of(
            to_frame(self._dataframes[name, plan.dataset.flows[0].name]), plan.expectations, self._resolve
        ).enforced()

    def _translate(self, dataset: Dataset) -> Plan:
        if not dataset.flows:
            raise PipelineError(f"no flow writes to {dataset.name}")
        with self.host.drafting(dataset.name) as draft:
            frames = []
            for flow in dataset.flows:
                draft.flow = flow.name
                with explained(self._project.folder, flow.place), self._configured(flow):
                    frames.append(self._frame_of(flow))
            return Assembly(dataset, draft, self._resolve).plan(frames)

    def _frame_of(self, flow: Flow) -> Frame:
        result = flow.query()
        if not isinstance(result, DataFrame):
            raise PipelineError(f"the function returns {result!r:.60}, not a DataFrame")
        self._dataframes[flow.target, flow.name] = result
        frame = to_frame(result)
        require_distinct_names(frame)
        return frame

    @contextmanager
    def _configured(self, flow: Flow) -> Iterator[None]:
        settings = self._spark.conf
        before = {key: settings.get(key, None) for key in flow.configuration}
        for key, value in flow.configuration.items():
            settings.set(key, value)
        try:
            yield
        finally:
            for key, former in before.items():
                if former is None:
                    settings.unset(key)
                else:
                    settings.set(key, former)
