"""Making a failing case small, and writing it as a SQL script."""

import textwrap
import time
from dataclasses import replace

from fuzz.case import Step, written
from fuzz.trial import REFRESH_MODES
from support.rows import render_row


def without(items, index):
    return items[:index] + items[index + 1 :]


def swapped(items, index, item):
    return (*items[:index], item, *items[index + 1 :])


def fewer_views(case, failure):
    upstream = next((view.upstream for view in case.views if view.name == failure.view), None)
    for names in ({failure.view}, {failure.view, upstream}):
        kept = tuple(view for view in case.views if view.name in names)
        if len(kept) < len(case.views):
            yield replace(case, views=written(kept, case.tables))


def fewer_steps(case, failure):
    steps = case.steps
    if failure.step + 1 < len(steps):
        yield replace(case, steps=steps[: failure.step + 1])
    for index in range(1, len(steps)):
        merged = Step(steps[index - 1].changes + steps[index].changes)
        yield replace(case, steps=(*steps[: index - 1], merged, *steps[index + 1 :]))
        if steps[index].reconnect:
            yield replace(case, steps=swapped(steps, index, Step(steps[index].changes)))
    if not case.cached:
        yield replace(case, cached=True)


def simpler_queries(case, failure):
    seen = {tuple(view.sql for view in case.views)}
    for index, view in enumerate(case.views):
        for choices in view.choices.simplifications():
            views = written(swapped(case.views, index, replace(view, choices=choices)), case.tables)
            texts = tuple(view.sql for view in views)
            if texts not in seen and views[index].choices.weight() < view.choices.weight():
                seen.add(texts)
                yield replace(case, views=views)


def fewer_changes(case, failure):
    for table in case.tables:
        name = table.name
        steps = tuple(replace(step, changes=tuple(c for c in step.changes if c.table != name)) for step in case.steps)
        if steps != case.steps:
            yield replace(case, steps=steps)
    for number, step in enumerate(case.steps):
        for index in range(len(step.changes)):
            yield replace(case, steps=swapped(case.steps, number, replace(step, changes=without(step.changes, index))))


def fewer_rows(case, failure):
    for number, step in enumerate(case.steps):
        for index, change in enumerate(step.changes):
            for row in range(len(change.rows) if len(change.rows) > 1 else 0):
                changes = swapped(step.changes, index, replace(change, rows=without(change.rows, row)))
                yield replace(case, steps=swapped(case.steps, number, replace(step, changes=changes)))


def shrink(case, failure, run, seconds):
    """The smallest case found in that time that fails in the same way, and its failure. `run` gives an Outcome."""
    deadline = time.monotonic() + seconds
    progressed = True
    while progressed:
        progressed = False
        for smaller in (fewer_views, fewer_steps, fewer_changes, simpler_queries, fewer_rows):
            candidates, position = list(smaller(case, failure)), 0
            while position < len(candidates) and time.monotonic() < deadline:
                alike = [found for found in run(candidates[position]).failures if found.kind() == failure.kind()]
                if alike:
                    case, failure, progressed = candidates[position], alike[0], True
                    candidates = list(smaller(case, failure))
                else:
                    position += 1
    return case, failure


def as_script(case, failure):
    """In the format of tests/sql. It fails until the engine is right."""
    blocks = [textwrap.indent(failure.message, "# ", lambda line: True)]
    if not case.cached:
        blocks[0] += "\n# This fails with the cache off."
    for number, step in enumerate(case.steps):
        statements = [change.sql() for change in step.changes]
        if number == 0:
            statements = [*case.setup(), *statements, *(view.create() for view in case.views)]
        if statements:
            blocks.append("statement ok\n" + ";\n".join(statements))
        if step.reconnect:
            blocks.append("reconnect")
        if number > 0:
            blocks += [f"refresh {view.name} {'|'.join(REFRESH_MODES)}" for view in case.views if view.materialized]
    if failure.want is not None:
        blocks.append(
            "\n".join(["query sorted", f"FROM {failure.view}", "----", *sorted(map(render_row, failure.want))])
        )
    return "\n\n".join(blocks) + "\n"
