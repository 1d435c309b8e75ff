"""`upwell run`: one round, or one after another until it is stopped."""

import signal
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import upwell
from upwell.pipelines.event_log import record_run
from upwell.pipelines.outcome import Outcome
from upwell.pipelines.project import find_project
from upwell.pipelines.rehearsal import temporary_lake
from upwell.pipelines.report import print_summary
from upwell.pipelines.runner import Request, Runner
from upwell.pipelines.store import Consent


def run(options: Namespace, began: float) -> int:
    """Gives the exit status. `began` is of time.monotonic."""
    project = find_project(options.pipeline)
    project = replace(
        project,
        name=options.name or project.name,
        schema=options.schema or project.schema,
        configuration=project.configuration | dict(options.conf),
    )
    consent = Consent(allow_loss=options.allow_loss, keep_rows=options.keep_rows)
    request = Request(options.select, options.full_refresh, consent)
    with ExitStack() as stack:
        # Opening a lake would create it.
        is_absent = options.dry_run and "://" not in options.lake and not Path(options.lake, "_catalog").exists()
        lake = stack.enter_context(temporary_lake() if is_absent else upwell.connect(options.lake))
        runner = Runner(project, lake, request, stack.enter_context(temporary_lake()) if options.dry_run else None)
        stack.enter_context(runner.translator.loaded())

        def conclude(outcomes: Sequence[Outcome], began: float) -> None:
            seconds = time.monotonic() - began
            print_summary(project.name, outcomes, seconds)
            if not options.dry_run:
                record_run(lake, project.name, outcomes, seconds)

        if options.continuous:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        outcomes = runner.run_round()
        conclude(outcomes, began)
        while options.continuous:
            known_faults = {(each.name, each.message) for each in outcomes if each.is_failure}
            time.sleep(max(0, began + options.interval - time.monotonic()))
            began = time.monotonic()
            outcomes = runner.run_round()
            if news := [each for each in outcomes if each.is_news and (each.name, each.message) not in known_faults]:
                conclude(news, began)
    return int(any(outcome.is_failure for outcome in outcomes))
