"""Runs clang-tidy on the project's C++ files, skipping those that have passed with the same inputs."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import ROOT, with_all_includes

COMMON_INPUTS = (".clang-tidy", "environment.yml", "scripts/lint-environment.yml")


def flags_by_file() -> dict[Path, list[str]]:
    """Without GCC's precompiled header, which clang cannot read."""
    flags = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text(encoding="utf-8")):
        file = Path(entry["file"]).resolve()
        if file.is_relative_to(ROOT / "src") or file.is_relative_to(ROOT / "tests"):
            compiler, *words = shlex.split(entry["command"])
            kept = words[: words.index("-include" if "-include" in words else "-o")]
            flags[file] = [*kept, *toolchain_flags(Path(compiler))]
    return flags


def toolchain_flags(compiler: Path) -> list[str]:
    """Makes clang read the standard library of the environment's compiler."""
    target, prefix = compiler.name.removesuffix("-g++"), compiler.parent.parent
    return [f"--target={target}", f"--gcc-toolchain={prefix}", f"--sysroot={prefix / target / 'sysroot'}"]


def digest_of_inputs(file: Path, flags: list[str]) -> str:
    digest = hashlib.sha256(" ".join([str(file), *flags]).replace(str(ROOT), "").encode())
    for path in sorted({*with_all_includes(file), *(ROOT / name for name in COMMON_INPUTS)}):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def check(clang_tidy: str, passed: Path, file: Path, flags: list[str]) -> bool:
    stamp = passed / digest_of_inputs(file, flags)
    if stamp.exists():
        return True
    done = subprocess.run([clang_tidy, "--quiet", file, "--", *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--passed", type=Path, required=True, help="the folder that remembers what has passed")
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="only these files or folders")
    args = parser.parse_args()
    args.passed.mkdir(parents=True, exist_ok=True)
    flags = flags_by_file()
    files = [file for file in flags if any(file.is_relative_to(path.resolve()) for path in args.paths)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lambda file: check(args.clang_tidy, args.passed, file, flags[file]), files))
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return 0 if files and clean == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
