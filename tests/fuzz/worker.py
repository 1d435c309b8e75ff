"""Trials in a child process, so that a crash or a hang is one more failure."""

import multiprocessing
import signal
import tempfile
from collections import Counter
from pathlib import Path

import duckdb

from fuzz.trial import Failure, Outcome, Trial

MEMORY_FOLDER = Path("/dev/shm")
PATIENCE_SECONDS = 120
NO_VIEW = -1


def serve(pipe, place):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        case, folder = pipe.recv()
        numbers = {view.name: number for number, view in enumerate(case.views)}

        def announce(view, step, numbers=numbers):
            place[:] = numbers.get(view, NO_VIEW), step

        try:
            pipe.send(Trial(case, folder, announce).run())
        except duckdb.Error:  # the oracle refused a change, as it may after shrinking
            pipe.send(Outcome(Counter(skipped=len(case.views))))


class Worker:
    """For one thread. Starts its process on demand."""

    def __init__(self):
        self.context = multiprocessing.get_context("spawn")
        self.place = self.context.RawArray("i", 2)
        self.process = None

    def run(self, case):
        if self.process is None:
            self.pipe, theirs = self.context.Pipe()
            self.process = self.context.Process(target=serve, args=(theirs, self.place), daemon=True)
            self.process.start()
            theirs.close()
        self.place[:] = NO_VIEW, 0
        scratch = MEMORY_FOLDER if MEMORY_FOLDER.is_dir() else None
        with tempfile.TemporaryDirectory(prefix="upwell-fuzz-", dir=scratch) as folder:
            try:
                self.pipe.send((case, Path(folder)))
                return self.pipe.recv() if self.pipe.poll(PATIENCE_SECONDS) else self.lost(case, "the process hung")
            except (EOFError, ConnectionError):
                self.process.join()
                code = self.process.exitcode
                cause = signal.Signals(-code).name if code < 0 else "an exception"
                return self.lost(case, f"the process died: {cause}")

    def lost(self, case, message):
        self.close()
        number, step = self.place
        view = None if number == NO_VIEW else case.views[number].name
        return Outcome(Counter(failed=1), [Failure(view, step, message)])

    def close(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None
