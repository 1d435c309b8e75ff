"""The text of `df.show()`."""

from collections.abc import Sequence


def shown(
    names: Sequence[str], rows: Sequence[Sequence[str | None]], limit: int, width: int, *, is_vertical: bool
) -> str:
    """`rows` has one more than `limit` if there are more. A `width` of 0 cuts nothing."""
    cells = [[_cut("NULL" if text is None else text, width) for text in row] for row in rows[:limit]]
    lines = _records(names, cells) if is_vertical else _grid(names, cells, width)
    more = f"only showing top {limit} row{'s' * (limit != 1)}" if len(rows) > limit else ""
    return "\n".join([*lines, more])


def _cut(text: str, width: int) -> str:
    text = text.replace("\n", "\\n").replace("\t", "\\t")
    if not 0 < width < len(text):
        return text
    return text[:width] if width < 4 else text[: width - 3] + "..."


def _grid(names: Sequence[str], cells: list[list[str]], width: int) -> list[str]:
    sizes = [max(3, *map(len, column)) for column in zip(names, *cells, strict=True)]
    pad = str.rjust if width > 0 else str.ljust
    rule = "+" + "+".join("-" * size for size in sizes) + "+"
    header, *body = ("|" + "|".join(map(pad, row, sizes)) + "|" for row in [names, *cells])
    return [rule, header, rule, *body, rule]


def _records(names: Sequence[str], cells: list[list[str]]) -> list[str]:
    left, right = max(3, *map(len, names)), max([3, *(len(text) for row in cells for text in row)])
    lines = []
    for number, row in enumerate(cells):
        lines.append(f"-RECORD {number}".ljust(left + right + 5, "-"))
        lines += [f" {name.ljust(left)} | {text.ljust(right)} " for name, text in zip(names, row, strict=True)]
    return lines or ["(0 rows)"]
