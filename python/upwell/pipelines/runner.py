"""A run: each dataset is published after those that it reads, and a failure stops only what is below it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import upwell
from upwell.pipelines.definitions import Kind
from upwell.pipelines.errors import NoRowsYetError, PipelineError, UpstreamError
from upwell.pipelines.names import Name
from upwell.pipelines.outcome import Outcome, State, Tally
from upwell.pipelines.plans import Columns, Plan
from upwell.pipelines.project import Project
from upwell.pipelines.rehearsal import Rehearsal
from upwell.pipelines.report import Progress
from upwell.pipelines.store import Consent, Store
from upwell.pipelines.translator import Translator

_MODES = ("NO_DATA", "INCREMENTAL", "PARTITION", "FULL")


@dataclass(frozen=True)
class Request:
    """`full_refresh` is empty for all datasets, and None for none."""

    select: Sequence[str] = ()
    full_refresh: Sequence[str] | None = None
    consent: Consent = field(default_factory=Consent)


class Runner:
    """With a `stage`, the run is dry: it writes only to that lake."""

    def __init__(
        self, project: Project, lake: upwell.Connection, request: Request, stage: upwell.Connection | None
    ) -> None:
        self._lake = lake
        self._request = request
        self._store = Store(lake, project, request.consent)
        self._progress = Progress()
        self._outcomes: dict[Name, Outcome] = {}
        self._full: Collection[Name] = ()
        self._rounds = 0
        self.translator = Translator(project, lake, self)
        self._rehearsal = Rehearsal(stage, project, self.translator.host) if stage else None

    def run_round(self) -> list[Outcome]:
        """Only the first round refreshes fully. Later ones pass over what is fresh."""
        request, datasets = self._request, self.translator.datasets
        wanted = self.translator.find(request.select) or [*datasets]
        self._full = ()
        if request.full_refresh is not None and self._rounds == 0:
            self._full = self.translator.find(request.full_refresh) or wanted
        self._outcomes.clear()
        self._store.refreshes.clear()
        self.translator.forget_what_may_change()
        for name in (*wanted, *self._full):
            self._visit(name)
        self._rounds += 1
        for outcome in self._outcomes.values():
            if outcome.state is State.SUCCEEDED:
                self._measure(outcome, self.translator.plan(outcome.name))
        return [*filter(_is_worth_a_row, self._outcomes.values()), *self._removed()]

    def _visit(self, name: Name) -> Outcome:
        if name in self._outcomes:
            return self._outcomes[name]
        dataset = self.translator.datasets[name]
        outcome = Outcome(name, dataset.kind, State.VALID if self._rehearsal else State.SUCCEEDED)
        try:
            plan = self.translator.plan(name)
            outcome.kind = plan.kind
            self._visit_all(plan.reads)
            self._carry_out(plan, outcome)
        except UpstreamError as error:
            if error.dataset in self.translator.datasets:
                self._visit(error.dataset)
            outcome.state = State.UNCHECKED if isinstance(error, NoRowsYetError) else State.SKIPPED
            outcome.message = error.message
        except PipelineError as error:
            outcome.state = State.FAILED
            outcome.message = str(PipelineError(error.message, error.place or dataset.place))
        if self._rehearsal and outcome.state is not State.VALID:
            self._add_unsupported(outcome)
        self._outcomes[name] = outcome
        if self._rounds == 0 and not self._rehearsal:
            self._progress.finish(outcome, len(self._outcomes), len(self.translator.datasets))
        return outcome

    def _add_unsupported(self, outcome: Outcome) -> None:
        if faults := [*map(str, self.translator.unsupported_in(outcome.name))]:
            first = [outcome.message] if outcome.state is State.FAILED and outcome.message else []
            outcome.state, outcome.message = State.FAILED, "\n".join(dict.fromkeys(first + faults))

    def _visit_all(self, names: Sequence[Name]) -> None:
        outcomes = [self._visit(name) for name in names]
        if failed := next((outcome for outcome in outcomes if outcome.is_failure), None):
            raise UpstreamError(failed.name)

    def require_rows(self, names: Sequence[Name]) -> None:
        self._visit_all(names)
        for name in names if self._rehearsal else ():
            plan = self.translator.plan(name)
            if plan.kind is Kind.VIEW:
                self.require_rows(plan.reads)
            elif not self._store.is_defined(plan):
                raise NoRowsYetError(name)

    def source_columns(self, dataset: Name, source: str) -> Columns | None:
        if dataset in self._full:
            return None
        definition = self.translator.datasets.get(dataset)
        is_stored = definition is not None and definition.kind is not Kind.VIEW
        return self._store.source_columns(dataset if is_stored else None, source)

    def _carry_out(self, plan: Plan, outcome: Outcome) -> None:
        if self._rehearsal:
            self._store.require_own(plan)
            self._rehearsal.check(plan)
            return
        if self._rounds == 0:
            self._progress.start(outcome.name, len(self._outcomes), len(self.translator.datasets))
        elif self._store.is_fresh(plan):
            return
        self._store.publish(plan, is_full=outcome.name in self._full)
        if kept := self._store.drop_leftovers(plan):
            outcome.message = f"it no longer needs {', '.join(map(str, kept))}, which something else still reads"
        self._measure(outcome, plan)

    def _measure(self, outcome: Outcome, plan: Plan) -> None:
        """Again at the end of the round, since the refresh of a reader may take more rows through this dataset."""
        refreshes = [refresh for stored in plan.objects for refresh in self._store.refreshes[stored.name]]
        own = self._store.refreshes[outcome.name]
        counts: Counter[str] = Counter()
        for refresh in refreshes:
            counts.update(refresh["counts"])
        modes = (refresh["refresh_mode"] for refresh in (refreshes if plan.kind is Kind.VIEW else own))
        outcome.mode = max(modes, key=_MODES.index, default="NO_DATA") if plan.objects else None
        outcome.duration_ms = sum(refresh["duration_ms"] for refresh in refreshes)
        outcome.late_rows = counts["late"]
        outcome.rescued_rows = counts["rescued_records"]
        if plan.kind is not Kind.VIEW:
            outcome.rows_inserted = sum(refresh["rows_inserted"] for refresh in own)
            outcome.rows_deleted = sum(refresh["rows_deleted"] for refresh in own)
        if plan.counter:
            ((total, *passing),) = self._lake.execute(f"FROM {plan.counter.sql}").fetchall()
            pairs = [(passed, total - passed) for passed in passing]
        else:
            pairs = [(counts[f"{each.name}.passed"], counts[f"{each.name}.failed"]) for each in plan.expectations]
        outcome.tallies = [
            Tally(each.name, each.action, *pair) for each, pair in zip(plan.expectations, pairs, strict=True)
        ]

    def _removed(self) -> list[Outcome]:
        """Tables whose dataset is gone, or is now a view."""
        datasets, store = self.translator.datasets, self._store
        owners = dict.fromkeys(map(store.dataset_of, store.records))
        gone = [
            name
            for name in owners
            if name not in datasets or (datasets[name].kind is Kind.VIEW and name in store.records)
        ]
        outcomes = []
        for name in gone:
            tables = ", ".join(str(table) for table in store.records if store.dataset_of(table) == name)
            message = f"it is no longer a table of the pipeline, and stays until you drop {tables}"
            outcomes.append(Outcome(name, Kind.TABLE, State.REMOVED, message=message))
        return outcomes


def _is_worth_a_row(outcome: Outcome) -> bool:
    return outcome.kind is not Kind.VIEW or outcome.state is not State.SUCCEEDED or outcome.mode is not None
