"""Checks that includes point only down the layers that CMakeLists.txt lists. Other folders of src are front ends."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT, SOURCES, direct_includes


def folder_of(file: Path) -> str:
    return file.relative_to(SOURCES).parts[0]


def violations() -> Iterator[str]:
    (listed,) = re.findall(r"set\(UPWELL_LAYERS ([^)]+)\)", (ROOT / "CMakeLists.txt").read_text(encoding="utf-8"))
    layers = listed.split()
    for file in sorted(SOURCES.rglob("*.[ch]pp")):
        own = folder_of(file)
        below = layers[: layers.index(own)] if own in layers else layers
        for header in direct_includes(file):
            if folder_of(header) not in (own, *below):
                yield f"{file.relative_to(ROOT)} includes {header.relative_to(SOURCES)}, which is not below {own}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
