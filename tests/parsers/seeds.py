"""Writes each fuzzer's seeds and dictionary, from the SQL scripts and from the lakes that running them leaves."""

import argparse
import io
import itertools
import json
import os
import re
import shutil
import struct
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import _upwell

import upwell
from support.following import batch
from support.runner import FOLDER_MARK
from support.script import parse_script
from support.sessions import connect
from support.walks import PaimonWalk, Place

SCRIPTS = Path(__file__).parent.parent / "sql"
KEYWORD = re.compile(r"\b[A-Z][A-Z_]+\b")
CREATED_NAME = re.compile(r"CREATE [A-Z ]+ ([\w.]+)")
WORD = re.compile(r"\w+")
# Of the lake in statements_fuzzer.cpp.
FIXTURE_TABLE, FIXTURE_VIEW = "ft", "fv"
KEYWORDS_IN_A_SHAPE = 4
MAX_SCRIPT_BYTES = 1024
MAX_FILE_BYTES = 8192


def statements_of(script):
    for record in parse_script(script.read_text(encoding="utf-8")):
        if record.words[0] == "refresh":
            yield f"REFRESH MATERIALIZED VIEW {record.words[1]}"
        elif record.sql:
            yield from _upwell.split_statements(record.sql)


def on_fixture(statements):
    """Each statement with the script's tables and views renamed to those that the fuzzer's lake has."""
    names = {}
    for statement in statements:
        yield WORD.sub(lambda word: names.get(word[0], word[0]), statement)
        if created := CREATED_NAME.match(statement):
            names[created[1]] = FIXTURE_VIEW if "VIEW" in created[0] else FIXTURE_TABLE


def shortest_of_each_shape(statements):
    """A statement takes milliseconds, so thousands of seeds would use up a run."""
    shapes = {}
    for statement in sorted(statements, key=len):
        shapes.setdefault(tuple(KEYWORD.findall(statement)[:KEYWORDS_IN_A_SHAPE]), statement)
    return [statement for statement in shapes.values() if len(statement) <= MAX_SCRIPT_BYTES]


def run(statements, folder):
    with connect(folder / "lake") as lake:
        for statement in statements:
            if not statement.startswith(("SELECT", "FROM", "WITH", "CHECK")):
                with suppress(upwell.Error):
                    lake.execute(statement.replace(FOLDER_MARK, str(folder)))


def without_checksums(value):
    """They are optional, and would turn every mutation into the same error."""
    if not isinstance(value, dict):
        return value
    return {key: without_checksums(inner) for key, inner in value.items() if "checksum" not in key.lower()}


def read_log(folder):
    """The entries, each a list of its lines' objects."""
    entries = []
    for path in sorted(folder.glob("[0-9]" * 20 + ".json")):
        with suppress(ValueError):  # a script may damage its lake
            entries.append([without_checksums(json.loads(line)) for line in path.read_bytes().splitlines()])
    return entries


def log_seed(entries):
    seed = b""
    for entry in entries:
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in entry).encode() + b"\n"
        if len(seed) + len(text) > MAX_FILE_BYTES:
            break
        seed += text
    return seed


def vector_seeds(table, entries):
    vectors = [line["add"].get("deletionVector") for entry in entries for line in entry if "add" in line]
    counts = {vector["sizeInBytes"]: vector["cardinality"] for vector in vectors if vector}
    for path in table.glob("deletion_vector_*.bin"):
        content = path.read_bytes()
        size = int.from_bytes(content[1:5], "big")
        if size in counts:
            yield struct.pack("<I", counts[size]) + content[5 : 5 + size]
            yield struct.pack("<I", 1 << 24 | size) + content


def avro_seeds():
    """Paimon's manifests, in each codec."""
    with tempfile.TemporaryDirectory() as folder:
        paimon = PaimonWalk(Place(folder), keyed=True)
        paimon.create(batch(0, 1).schema, partition_keys=["region"])
        paimon.write(batch(0, 2))
        import fastavro

        for path, codec in itertools.product(
            Path(paimon.location).glob("manifest/*"), ["null", "deflate", "snappy", "zstandard"]
        ):
            reader, seed = fastavro.reader(io.BytesIO(path.read_bytes())), io.BytesIO()
            fastavro.writer(seed, reader.writer_schema, reader, codec)
            yield seed.getvalue()


def collect():
    seeds = defaultdict(list, avro=list(avro_seeds()))
    renamed = []
    for script in sorted(SCRIPTS.rglob("*.test")):
        statements = list(statements_of(script))
        seeds["tokens"] += shortest_of_each_shape(statements)
        renamed += on_fixture(statements)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            os.environ["UPWELL_CACHE_DIR"] = str(folder / "cache")
            run(statements, folder)
            seeds["catalog_log"].append(log_seed(read_log(folder / "lake" / "_catalog")))
            for log in folder.rglob("_delta_log"):
                entries = read_log(log)
                seeds["delta_log"].append(log_seed(entries))
                seeds["deletion_vector"] += vector_seeds(log.parent, entries)
    seeds["statements"] = shortest_of_each_shape(renamed)
    return {
        target: [seed if isinstance(seed, bytes) else seed.encode() for seed in found]
        for target, found in seeds.items()
    }


def dictionary(target, seeds):
    text = b"\n".join(seeds).decode(errors="ignore")
    if target in ("tokens", "statements"):
        words = {f" {word} " for word in (*KEYWORD.findall(text), FIXTURE_TABLE, FIXTURE_VIEW, "default")}
        words |= {"/*", "*/", "--", "$$", "$a$", "E'", "''", ";", "default."}
    else:
        words = set(re.findall(r'"([A-Za-z][A-Za-z._]{2,40})\\*"', text)) | {"{}"}
    return "".join(f'"{word}"\n' for word in sorted(words))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="replaced by a folder and a .dict file for each fuzzer")
    folder = parser.parse_args().folder
    seeds_by_target = collect()
    shutil.rmtree(folder, ignore_errors=True)
    for target, seeds in seeds_by_target.items():
        (folder / target).mkdir(parents=True)
        for number, seed in enumerate(dict.fromkeys(seeds)):
            (folder / target / str(number)).write_bytes(seed)
        (folder / f"{target}.dict").write_text(dictionary(target, seeds), encoding="utf-8")


if __name__ == "__main__":
    main()
