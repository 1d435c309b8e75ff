"""Peers that are installed on first use."""

import functools
import subprocess
import sys
from pathlib import Path

SET_UP = Path(__file__).parents[2] / "scripts" / "peers_setup.sh"


@functools.cache
def peer_folder(name):
    return Path(subprocess.check_output([SET_UP, name], text=True).removesuffix("\n"))


@functools.cache
def install_writers():
    """Makes `pyiceberg`, `pypaimon` and `fastavro` importable."""
    sys.path.append(str(peer_folder("writers")))
