"""One lake's worth of work: tables, views, and steps of changes. A seed fixes it."""

import re
from dataclasses import dataclass
from random import Random

from fuzz.choices import Choices, Chooser
from fuzz.expressions import MACROS
from fuzz.queries import query
from fuzz.relations import Relation, Scope
from fuzz.tables import TableWriter


@dataclass(frozen=True)
class View:
    name: str
    choices: Choices
    upstream: str | None  # an earlier view that it may read
    materialized: bool
    sql: str = ""

    def create(self):
        if not self.materialized:
            return f"CREATE VIEW {self.name} AS {self.sql}"
        return f"CREATE MATERIALIZED VIEW {self.name} REFRESH POLICY INCREMENTAL STRICT AS {self.sql}"


@dataclass(frozen=True)
class Step:
    changes: tuple
    reconnect: bool = False


@dataclass(frozen=True)
class Case:
    seed: int
    tables: tuple
    views: tuple
    steps: tuple  # the first loads the tables, before the views are created
    cached: bool

    def setup(self):
        """The statements that create the tables and macros which the views name."""
        wanted = {change.table for step in self.steps for change in step.changes}
        wanted |= {word for view in self.views for word in re.findall(r"\w+", view.sql)}
        statements = {table.name: table.create for table in self.tables} | MACROS
        return [statement for name, statement in statements.items() if name in wanted]


def written(views, tables, random=None):
    """The views with the SQL that their choices stand for. With `random`, the choices are made anew."""
    relations, result = {}, []
    for view in views:
        named = [table.relation for table in tables]
        if view.upstream in relations:
            named += [relations[view.upstream]] * 3
        choose = Chooser(view.choices, random)
        sql, columns = query(choose, Scope(named))
        relations[view.name] = Relation(view.name, columns)
        result.append(View(view.name, choose.made, view.upstream, view.materialized, sql))
    return tuple(result)


def random_case(seed, view_count, step_count):
    random = Random(seed)
    writers = [TableWriter(random, f"t{index}") for index in range(random.randint(2, 3))]
    tables = tuple(writer.table() for writer in writers)

    steps = [Step(tuple(change for writer in writers for change in writer.load()))]
    for _ in range(step_count):
        changing = writers if random.random() < 0.7 else [random.choice(writers)]
        changes = tuple(change for writer in changing for change in writer.changes())
        steps.append(Step(changes, reconnect=random.random() < 0.15))

    views = [View("plain", Choices("query"), None, materialized=False)]
    for index in range(view_count):
        bases = [view for view in views if view.upstream is None]
        upstream = random.choice([views[0], random.choice(bases)]).name if random.random() < 0.15 else None
        views.append(View(f"v{index}", Choices("query"), upstream, materialized=True))
    return Case(seed, tables, written(views, tables, random), tuple(steps), cached=random.random() > 0.2)
