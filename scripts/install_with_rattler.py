"""Installs conda-forge packages where there is no conda. Runs under the machine's own Python.

usage: install_with_rattler.py PREFIX SPEC...
"""

from __future__ import annotations

import asyncio
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
