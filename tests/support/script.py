"""The syntax of SQL scripts. See ../README.md."""

from dataclasses import dataclass
from itertools import groupby

SEPARATOR = "----"


@dataclass(frozen=True)
class Record:
    line: int  # of the directive, from 1
    words: tuple[str, ...]
    sql: str
    expected: tuple[str, ...] | None  # None if there is no separator
    sql_end: int  # how many of the script's lines lie before the separator's place
    end: int


def parse_script(text):
    records = []
    numbered = enumerate(text.split("\n"), 1)
    for is_blank, group in groupby(numbered, key=lambda item: not item[1].strip()):
        block = [] if is_blank else list(group)
        while block:
            (number, directive), *block = block
            words = tuple(directive.split())
            if directive.startswith("#"):
                continue
            body = []
            if words[0] in ("statement", "query"):
                body, block = [line.rstrip() for _, line in block], []
            split = body.index(SEPARATOR) if SEPARATOR in body else len(body)
            expected = tuple(body[split + 1 :]) if split < len(body) else None
            records.append(Record(number, words, "\n".join(body[:split]), expected, number + split, number + len(body)))
    return records


def with_expected_lines(text, lines_by_record):
    lines = text.split("\n")
    for record in sorted(lines_by_record, key=lambda record: -record.line):
        lines[record.sql_end : record.end] = [SEPARATOR, *lines_by_record[record]]
    return "\n".join(lines)
