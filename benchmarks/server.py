"""The process behind a `Lake`. Answers pickled requests, and imports little so that its memory is Upwell's."""

import pickle
import sys

import upwell
from benchmarks.timing import time_statements

if __name__ == "__main__":
    with upwell.connect(sys.argv[1]) as lake:
        lake.execute("DISABLE REWRITE")
        while sys.stdin.buffer.peek():  # type: ignore[union-attr]
            request = pickle.load(sys.stdin.buffer)
            answer: object
            try:
                answer = (
                    lake.execute(request).fetchall() if isinstance(request, str) else time_statements(lake, request)
                )
            except upwell.Error as error:
                answer = RuntimeError(f"{type(error).__name__}: {error}")
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
