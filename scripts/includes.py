"""Which of the project's own headers a C++ file includes."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "src"


@cache
def direct_includes(file: Path) -> tuple[Path, ...]:
    names = re.findall(r'^\s*#\s*include\s*["<]([^">]+)', file.read_text(encoding="utf-8"), re.MULTILINE)
    candidates = (folder / name for name in names for folder in (file.parent, SOURCES))
    return tuple(path.resolve() for path in candidates if path.is_file())


def with_all_includes(file: Path) -> set[Path]:
    found: set[Path] = set()
    pending = [file]
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            pending += direct_includes(path)
    return found
