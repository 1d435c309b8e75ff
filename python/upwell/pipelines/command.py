"""The command line of `upwell run` and `upwell init`."""

import argparse
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import upwell


def main(arguments: Sequence[str]) -> int:
    began = time.monotonic()
    options = _parser().parse_args(arguments)
    # These import PySpark, which is slow.
    from upwell.pipelines.errors import PipelineError
    from upwell.pipelines.rounds import run
    from upwell.pipelines.starter import write_starter
    from upwell.spark import AnalysisError

    try:
        if options.command == "run":
            return run(options, began)
        write_starter(options.folder)
        print(f"Wrote {options.folder}. Run it with: upwell run {options.folder} --lake LAKE")
    except (PipelineError, AnalysisError, upwell.Error, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Each table is as its last commit left it.", file=sys.stderr)
        return 0 if options.command == "run" and options.continuous else 1
    return 0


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
