"""The peak anonymous memory of another process."""

import re
import threading
from pathlib import Path

SAMPLE_SECONDS = 0.02


class MemoryWatch:
    """Samples, because Linux's own high-water mark counts mapped files too."""

    def __init__(self, pid: int) -> None:
        self.peak_bytes = 0
        self._status = Path(f"/proc/{pid}/status")
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Must come before the process is reaped."""
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stopped.wait(SAMPLE_SECONDS):
            if found := re.search(r"RssAnon:\s*(\d+) kB", self._status.read_text()):
                self.peak_bytes = max(self.peak_bytes, int(found[1]) * 1024)
