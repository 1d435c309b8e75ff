"""An SVG plot of time against change size, on logarithmic axes, with a panel for each view."""

import math
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.report import percent

type Lines = Mapping[str, Sequence[float]]

COLOURS = ["#0072b2", "#d55e00", "#777777"]
WIDTH, HEIGHT, LEFT, TOP, GAP, BOTTOM = 190, 200, 70, 56, 36, 48


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def line(points: Sequence[tuple[float, float]], colour: str, width: int) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def plot(fractions: Sequence[float], panels: Mapping[str, Lines]) -> str:
    exponents = [math.log10(value) for lines in panels.values() for values in lines.values() for value in values]
    low, high = math.floor(min(exponents)), math.floor(max(exponents)) + 1
    first, last = math.log10(fractions[0]), math.log10(fractions[-1])

    def y(milliseconds: float) -> float:
        return TOP + HEIGHT * (high - math.log10(milliseconds)) / (high - low)

    def panel(left: int, name: str, lines: Lines) -> Iterator[str]:
        def x(fraction: float) -> float:
            return left + WIDTH * (math.log10(fraction) - first) / (last - first)

        yield text(left + WIDTH / 2, TOP - 10, name)
        for exponent in range(low, high + 1):
            yield line([(left, y(10**exponent)), (left + WIDTH, y(10**exponent))], "#dddddd", 1)
        for exponent in range(math.floor(last), math.ceil(first) - 1, -2):
            yield line([(x(10**exponent), TOP), (x(10**exponent), TOP + HEIGHT)], "#dddddd", 1)
            yield text(x(10**exponent), TOP + HEIGHT + 16, percent(10**exponent))
        for values, colour in zip(lines.values(), COLOURS, strict=False):
            yield line([(x(fraction), y(value)) for fraction, value in zip(fractions, values, strict=True)], colour, 2)

    width, height = LEFT + max(len(panels), 2) * (WIDTH + GAP), TOP + HEIGHT + BOTTOM
    legend = enumerate(zip(next(iter(panels.values())), COLOURS, strict=False))
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        'font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *(text(LEFT + 140 * number, 20, f"&#9632; {label}", "start", colour) for number, (label, colour) in legend),
        *(text(LEFT - 6, y(10**exponent) + 4, f"{10**exponent:,g} ms", "end") for exponent in range(low, high + 1)),
        text(width / 2, height - 10, "share of the source rows changed"),
    ]
    for number, (name, lines) in enumerate(panels.items()):
        elements += panel(LEFT + number * (WIDTH + GAP), name, lines)
    return "\n".join([*elements, "</svg>\n"])
