"""Values as SQL text."""

from pathlib import Path


def literal(value: str | Path) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def parquet(*files: str | Path) -> str:
    return f"read_parquet([{', '.join(map(literal, files))}])"
