"""The command line of `upwell run` and `upwell init`."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import upwell
from upwell.pipelines.errors import PipelineError
from upwell.pipelines.event_log import record_run
from upwell.pipelines.outcome import Outcome
from upwell.pipelines.project import find_project
from upwell.pipelines.rehearsal import temporary_lake
from upwell.pipelines.report import print_summary
from upwell.pipelines.runner import Request, Runner
from upwell.pipelines.starter import write_starter
from upwell.pipelines.store import Consent
from upwell.spark import AnalysisError


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        if options.command == "run":
            return _run(options)
        write_starter(options.folder)
        print(f"Wrote {options.folder}. Run it with: upwell run {options.folder} --lake LAKE")
    except (PipelineError, AnalysisError, upwell.Error, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Each table is as its last commit left it.", file=sys.stderr)
        return 0 if options.command == "run" and options.continuous else 1
    return 0


def _run(options: argparse.Namespace) -> int:
    began = time.monotonic()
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """With the status of the other commands."""
        self.exit(1, f"{message}\nRun with --help for more information.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="upwell")
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", description="Write a small pipeline to start from.")
    init.add_argument("folder", metavar="FOLDER", type=Path, help="a new or empty folder")

    run = commands.add_parser("run", description="Bring the tables of a pipeline up to date.")
    add = run.add_argument
    add("pipeline", metavar="PIPELINE", type=Path, help="a .py or .sql file, a folder of them, or a pipeline.yml")
    add("--lake", required=True, help="the lake's folder or s3:// URL, which is created if absent")
    add("--name", help="the pipeline's name, which its tables carry")
    add("--schema", help="the schema of names that have none")
    add("--conf", metavar="KEY=VALUE", type=_setting, action="append", default=[], help="a configuration value")
    add("--select", metavar="DATASET", nargs="+", action="extend", default=[], help="only these, and what they read")
    add("--full-refresh", metavar="DATASET", nargs="*", action="extend", help="compute these anew, or all")
    add("--interval", metavar="SECONDS", type=_seconds, default=1.0, help="between continuous rounds (default: 1)")
    add = run.add_mutually_exclusive_group().add_argument
    add("--continuous", action="store_true", help="keep the tables fresh until stopped")
    add("--dry-run", action="store_true", help="list every fault, and write nothing")
    add = run.add_mutually_exclusive_group().add_argument
    add("--allow-loss", action="store_true", help="rebuild a streaming table even if its sources have lost rows")
    add("--keep-rows", action="store_true", help="apply the edits of a streaming table to new rows only")
    return parser


def _setting(text: str) -> tuple[str, str]:
    key, sign, value = text.partition("=")
    if not key or not sign:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
