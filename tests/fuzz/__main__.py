"""Creates random views, changes their sources, refreshes them, and compares them with DuckDB's recomputation.

Each seed is one lake. The first failure of each kind is shrunk and written as a script in the format of tests/sql.
"""

import argparse
import math
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from fuzz.case import random_case
from fuzz.shrink import as_script, shrink
from fuzz.trial import WRONG_ROWS
from fuzz.worker import Worker

VIEWS_PER_LAKE = 25
STEPS = 3
REPORT_SECONDS = 30


class Campaign:
    def __init__(self, options):
        self.options = options
        self.started = self.reported = time.monotonic()
        self.stopped = False
        self.lock = threading.Lock()
        self.lakes = 0
        self.tally = Counter()
        self.kinds = Counter()
        self.shrunk = 0

    def next_seed(self):
        with self.lock:
            spent = time.monotonic() - self.started > self.options.seconds
            enough = self.lakes * VIEWS_PER_LAKE >= self.options.queries or self.shrunk >= self.options.failures
            if self.stopped or spent or enough:
                return None
            self.lakes += 1
            return self.options.seed + self.lakes - 1

    def work(self):
        with closing(Worker()) as worker:
            for seed in iter(self.next_seed, None):
                case = random_case(seed, VIEWS_PER_LAKE, STEPS)
                outcome = worker.run(case)
                for failure in self.record(outcome):
                    self.report(case, failure, worker)

    def record(self, outcome):
        """The failures that are worth shrinking: wrong rows can have any cause, but an error's text tells its own."""
        novel = []
        with self.lock:
            self.tally += outcome.tally
            for failure in outcome.failures:
                self.kinds[failure.kind()] += 1
                is_new = self.kinds[failure.kind()] == 1 or failure.message.startswith(WRONG_ROWS)
                if is_new and self.shrunk < self.options.failures:
                    self.shrunk += 1
                    novel.append(failure)
            if time.monotonic() - self.reported > REPORT_SECONDS:
                self.reported = time.monotonic()
                print(f"{self.reported - self.started:.0f} s: {dict(self.tally)}", flush=True)
        return novel

    def report(self, case, failure, worker):
        script = as_script(*shrink(case, failure, worker.run, self.options.shrink_seconds))
        self.options.out.mkdir(parents=True, exist_ok=True)
        path = self.options.out / f"seed_{case.seed}_{failure.view or 'tables'}.test"
        path.write_text(script, encoding="utf-8")
        print(f"\nFAIL {path}, from ./dev fuzz --seed {case.seed} --queries 1\n{script}", flush=True)

    def summarize(self):
        tally = self.tally
        for kind, count in self.kinds.most_common():
            print(f"{count:6} x {kind}")
        print(
            f"Seeds {self.options.seed} to {self.options.seed + self.lakes - 1} took "
            f"{time.monotonic() - self.started:.0f} s. The rows of {tally['changed']} passing views changed. "
            f"DuckDB failed or gave too many rows on {tally['skipped']} queries, "
            f"and contradicted itself on {tally['oracle fault']}."
        )
        skipped = tally["skipped"] + tally["oracle fault"]
        print(f"fuzz: {tally['passed']} passed, {tally['failed']} failed, {skipped} skipped")


def parse_options():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--queries", type=int, default=math.inf, help=f"how many views, {VIEWS_PER_LAKE} to a lake")
    amount.add_argument("--seconds", type=float, help="how long to go on starting lakes (default: 60)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first lake (default: random)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    parser.add_argument("--failures", type=int, default=5, help="stop after shrinking this many (default: 5)")
    parser.add_argument("--shrink-seconds", type=float, default=30, help="for each failure (default: 30)")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "build/fuzz", help="where scripts go")
    options = parser.parse_args()
    if options.seconds is None:
        options.seconds = 60 if options.queries == math.inf else math.inf
    return options


def main():
    options = parse_options()
    campaign = Campaign(options)
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for job in [pool.submit(campaign.work) for _ in range(options.jobs)]:
                job.result()
        except KeyboardInterrupt:
            print("Finishing the lakes that have been started...", flush=True)
        finally:
            campaign.stopped = True
    campaign.summarize()
    return 0 if campaign.tally["passed"] and not campaign.kinds else 1


if __name__ == "__main__":
    sys.exit(main())
