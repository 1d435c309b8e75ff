"""Reads the datasets and flows of a pipeline's .sql files."""

import re
from dataclasses import replace

from pyspark.sql import SparkSession

from upwell.pipelines.definitions import Action, Changes, Dataset, Definitions, Expectation, Flow, Kind, Query
from upwell.pipelines.errors import PipelineError, Place
from upwell.pipelines.names import Name
from upwell.pipelines.sql_tokens import Statement, statements

_KINDS = {
    "MATERIALIZED VIEW": Kind.MATERIALIZED_VIEW,
    "LIVE TABLE": Kind.MATERIALIZED_VIEW,
    "STREAMING TABLE": Kind.STREAMING_TABLE,
    "STREAMING LIVE TABLE": Kind.STREAMING_TABLE,
    "INCREMENTAL LIVE TABLE": Kind.STREAMING_TABLE,
    "VIEW": Kind.VIEW,
    "LIVE VIEW": Kind.VIEW,
    "STREAMING LIVE VIEW": Kind.VIEW,
    "STREAMING VIEW": Kind.VIEW,
}
_CHANGES_INTO = ("AUTO CDC INTO", "APPLY CHANGES INTO")
_CHANGE_CLAUSES = ("WHERE", "IGNORE NULL", "APPLY AS", "SEQUENCE BY", "COLUMNS", "STORED AS", "TRACK HISTORY")


class SqlReader:
    def __init__(self, definitions: Definitions, spark: SparkSession) -> None:
        self._definitions = definitions
        self._spark = spark

    def read(self, file: str, text: str) -> list[PipelineError]:
        errors = []
        for statement in statements(file, text):
            try:
                self._read_statement(statement.rewritten(self._substitute))
            except PipelineError as error:
                errors.append(PipelineError(error.message, error.place or statement.place))
        return errors

    def _substitute(self, text: str) -> str:
        def value(reference: re.Match[str]) -> str:
            found = self._spark.conf.get(reference[1], None)
            if found is None:
                raise PipelineError(f"{reference[0]} has no value; give one with --conf {reference[1]}=VALUE")
            return found

        return re.sub(r"\$\{([^}\s]+)\}", value, text)

    def _read_statement(self, statement: Statement) -> None:
        place = statement.place
        if statement.accept("SET"):
            key = statement.setting()
            statement.expect("=")
            self._spark.conf.set(key, statement.string() if statement.at_string else statement.until("a value"))
        elif statement.accept(*_CHANGES_INTO):
            self._read_changes(statement, None, place)
        elif statement.accept("CREATE FLOW"):
            self._read_flow(statement, place)
        elif statement.accept("CREATE OR REFRESH", "CREATE OR REPLACE", "CREATE"):
            self._read_dataset(statement, place)
        elif statement.accept("REFRESH MATERIALIZED VIEW", "REFRESH STREAMING TABLE"):
            # A standalone script has it after the definition. Every run refreshes that dataset anyway.
            if (name := self._read_name(statement)) not in self._definitions.datasets:
                raise PipelineError(f"{name} is not defined above; a pipeline refreshes only its own datasets")
        else:
            statement.fail_expecting("CREATE, AUTO CDC INTO, APPLY CHANGES INTO or SET")
        statement.expect_end()

    def _make_query(self, text: str, new_names: list[str]) -> Query:
        return lambda: self._spark.sql(text).toDF(*new_names) if new_names else self._spark.sql(text)

    def _read_name(self, statement: Statement) -> Name:
        return self._definitions.name(statement.qualified_name())

    def _read_dataset(self, statement: Statement, place: Place) -> None:
        statement.accept("TEMPORARY", "TEMP", "PRIVATE")
        kind = next((kind for words, kind in _KINDS.items() if statement.accept(words)), None)
        if kind is None:
            statement.fail_expecting("MATERIALIZED VIEW, STREAMING TABLE, TEMPORARY VIEW or FLOW")
        statement.accept("IF NOT EXISTS")
        dataset = Dataset(self._read_name(statement), kind, place)
        new_names = _read_columns(statement, dataset) if statement.peek("(") else []
        while not statement.at_end and not statement.peek("AS"):
            _read_clause(statement, dataset)
        if kind is not Kind.STREAMING_TABLE or not statement.at_end:
            statement.expect("AS")
            query = self._make_query(statement.until("a query"), new_names)
            dataset.flows.append(Flow(dataset.name.table, dataset.name, query, place))
        self._definitions.add_dataset(dataset)

    def _read_flow(self, statement: Statement, place: Place) -> None:
        name = ".".join(statement.qualified_name())
        if statement.accept("COMMENT"):
            statement.string()
        statement.expect("AS")
        if statement.accept(*_CHANGES_INTO):
            self._read_changes(statement, name, place)
            return
        statement.expect("INSERT")
        once = statement.accept("ONCE")
        statement.expect("INTO")
        once = statement.accept("ONCE") or once
        target = self._read_name(statement)
        statement.expect("BY NAME")
        self._definitions.add_flow(
            Flow(name, target, self._make_query(statement.until("a query"), []), place, {}, once)
        )

    def _read_changes(self, statement: Statement, name: str | None, place: Place) -> None:
        target = self._read_name(statement)
        statement.expect("FROM")
        query = f"SELECT * FROM {statement.until('a source', 'KEYS')}"
        statement.expect("KEYS")
        changes = Changes(keys=_read_expressions(statement), sequence_by="")
        while not statement.at_end:
            if statement.accept("WHERE"):
                query += f" WHERE {statement.until('a condition', *_CHANGE_CLAUSES)}"
            else:
                changes = _read_change_clause(statement, changes)
        if not changes.sequence_by:
            statement.fail_expecting("SEQUENCE BY")
        flow = Flow(name or target.table, target, self._make_query(query, []), place, changes=changes)
        self._definitions.add_flow(flow)


def _read_columns(statement: Statement, dataset: Dataset) -> list[str]:
    """Columns with types become the dataset's schema. Those without are returned."""
    typed: list[str] = []
    untyped: list[str] = []

    def read_item() -> None:
        if statement.accept("CONSTRAINT"):
            dataset.expectations.append(_read_expectation(statement))
            return
        name = statement.name()
        if statement.peek(",", ")", "COMMENT"):
            untyped.append(name)
        else:
            typed.append(f"`{name.replace('`', '``')}` {statement.column_type()}")
        if statement.accept("COMMENT"):
            dataset.column_comments[name] = statement.string()

    statement.items(read_item)
    if typed and untyped:
        raise PipelineError(f"the column {untyped[0]} has no type, and others have")
    dataset.schema = ", ".join(typed) or None
    return untyped


def _read_expectation(statement: Statement) -> Expectation:
    place = statement.place
    name = statement.name()
    statement.expect("EXPECT (")
    condition = statement.until("a condition", ")")
    statement.expect(")")
    action = Action.WARN
    if statement.accept("ON VIOLATION"):
        action = Action.DROP if statement.peek("DROP") else Action.FAIL
        statement.expect("DROP ROW", "FAIL UPDATE")
    return Expectation(name, condition, action, place)


def _read_clause(statement: Statement, dataset: Dataset) -> None:
    def read_property() -> tuple[str, str]:
        key = statement.setting()
        statement.accept("=")
        return key, statement.setting()

    if statement.accept("COMMENT"):
        dataset.comment = statement.string()
    elif statement.accept("PARTITIONED BY"):
        dataset.partition_columns = statement.items(statement.name)
    elif statement.accept("TBLPROPERTIES"):
        dataset.properties = dict(statement.items(read_property))
    elif statement.accept("USING DELTA", "CLUSTER BY AUTO"):
        pass
    elif statement.accept("CLUSTER BY"):
        dataset.cluster_columns = statement.items(statement.name)
    else:
        statement.fail_expecting("AS, COMMENT, PARTITIONED BY, CLUSTER BY or TBLPROPERTIES")


def _read_change_clause(statement: Statement, changes: Changes) -> Changes:
    if statement.accept("IGNORE NULL UPDATES"):
        return replace(changes, ignore_null_updates=True)
    if statement.accept("APPLY AS DELETE WHEN"):
        return replace(changes, deletes=statement.until("a condition", *_CHANGE_CLAUSES))
    if statement.accept("APPLY AS TRUNCATE WHEN"):
        return replace(changes, truncates=statement.until("a condition", *_CHANGE_CLAUSES))
    if statement.accept("SEQUENCE BY"):
        order = _read_expressions(statement)
        return replace(changes, sequence_by=order[0] if len(order) == 1 else f"struct({', '.join(order)})")
    if statement.accept("COLUMNS * EXCEPT"):
        return replace(changes, except_columns=_read_expressions(statement))
    if statement.accept("TRACK HISTORY ON * EXCEPT"):
        return replace(changes, except_tracked=_read_expressions(statement))
    if statement.accept("COLUMNS *", "TRACK HISTORY ON *", "STORED AS SCD TYPE 1"):
        return changes
    if statement.accept("COLUMNS"):
        return replace(changes, columns=_read_expressions(statement))
    if statement.accept("TRACK HISTORY ON"):
        return replace(changes, tracked=_read_expressions(statement))
    if not statement.accept("STORED AS SCD TYPE 2"):
        statement.fail_expecting("IGNORE NULL UPDATES, APPLY AS, SEQUENCE BY, COLUMNS, STORED AS or TRACK HISTORY")
    return replace(changes, history=True)


def _read_expressions(statement: Statement) -> list[str]:
    return statement.items(lambda: statement.until("a column", ",", ")", *_CHANGE_CLAUSES))
