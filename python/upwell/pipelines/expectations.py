"""Expectations as SQL. A row passes one only if its condition is true."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from upwell.pipelines.definitions import Action, Expectation, Expression
from upwell.pipelines.errors import PipelineError
from upwell.pipelines.frames import columns_of, filtered, over, selected
from upwell.spark import AnalysisError, Frame, Typed, quote_name, quote_value
from upwell.spark.coercion import condition
from upwell.spark.typed import literal

type Resolve = Callable[[Frame, Expression], Typed]
type Tests = Sequence[tuple[Expectation, str]]


@dataclass(frozen=True)
class Checks:
    """Expectations with their conditions, over the columns of `frame`."""

    frame: Frame
    conditions: Tests

    @classmethod
    def of(cls, frame: Frame, expectations: Sequence[Expectation], resolve: Resolve) -> "Checks":
        conditions: list[tuple[Expectation, str]] = []
        for expectation in expectations:
            if any(other.name == expectation.name for other, _ in conditions):
                raise PipelineError(f"there are two expectations named {expectation.name}", expectation.place)
            try:
                conditions.append((expectation, condition(resolve(frame, expectation.condition)).sql))
            except AnalysisError as error:
                raise PipelineError(
                    f"in the expectation {expectation.name}: {error.reason}", expectation.place
                ) from None
        return cls(frame, conditions)

    @property
    def drops_rows(self) -> bool:
        return any(expectation.action is Action.DROP for expectation, _ in self.conditions)

    def enforced(self, actions: Collection[Action] = (Action.DROP, Action.FAIL)) -> Frame:
        return self._keeping(
            [(each, f"coalesce({sql}, false)") for each, sql in self.conditions if each.action in actions]
        )

    def enforced_and_counted(self) -> Frame:
        """For a streaming table, whose refreshes give the counts."""
        return self._keeping(self._counting_tests())

    def only_counted(self) -> Frame:
        """For a streaming table that keeps no rows."""
        no_rows = filtered(self.frame, f"list_position({self._verdicts(self._counting_tests())}, true) < 0")
        return selected(no_rows, [("__row", literal(True))])

    def count_query(self, rows: str) -> str:
        """One row: how many `rows` there are, and how many pass each expectation."""
        passed = (f"count(*) FILTER ({sql}) AS passed_{at}" for at, (_, sql) in enumerate(self.conditions))
        return f"SELECT count(*) AS total, {', '.join(passed)} FROM {rows}"

    def _counting_tests(self) -> Tests:
        return [(each, f"stream_count({quote_value(each.name)}, {sql})") for each, sql in self.conditions]

    def _keeping(self, tests: Tests) -> Frame:
        if not tests:
            return self.frame
        is_kept = f"NOT list_contains({self._verdicts(tests)}, false)"
        if all(expectation.action is not Action.FAIL for expectation, _ in tests):
            return filtered(self.frame, is_kept)
        # The planner may move error() down to rows that the query goes on to drop, but not through an UNNEST.
        fenced = f"SELECT *, unnest([true]) AS __fence FROM ({self.frame.sql})"
        return over(self.frame, f"FROM ({fenced}) WHERE CASE WHEN __fence THEN {is_kept} END")

    def _verdicts(self, tests: Tests) -> str:
        """A list has all its items worked out, where AND would stop at the first that is false."""
        return f"[{', '.join(self._verdict(expectation, test) for expectation, test in tests)}]"

    def _verdict(self, expectation: Expectation, test: str) -> str:
        if expectation.action is Action.DROP:
            return test
        if expectation.action is Action.WARN:
            return f"({test} IS NOT NULL)"
        row = ", ".join(f"{quote_name(name)} := {value.sql}" for name, value in columns_of(self.frame).items())
        message = quote_value(f"the expectation {expectation.name} failed for the row ")
        return f"CASE WHEN {test} THEN true ELSE error({message} || to_json(struct_pack({row}))) END"
