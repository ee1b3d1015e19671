"""Draw the speed-ups that compare.py wrote as JSON, as bars in an SVG file."""

import argparse
import json
import math
import statistics
from collections.abc import Iterator
from html import escape
from pathlib import Path

COLORS = {"highest": "#9db8d9", "high": "#1f5fa8", "bf16": "#e08a1e"}
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 130, 50, 84, 50
BAR, GROUP = 14, 56
TICK = 0.5

Speedups = dict[str, dict[str, float]]


def text(x: float, y: float, words: str, extra: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {extra}>{escape(words)}</text>'


def box(x: float, y: float, width: float, color: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR - 1}" fill="{color}"/>'


def legend() -> Iterator[str]:
    for index, (precision, color) in enumerate(COLORS.items()):
        yield box(LEFT + 110 * index, 54, BAR, color)
        yield text(LEFT + 110 * index + BAR + 6, 65, f'"{precision}"')


def grid(ticks: int, scale: float, bottom: float) -> Iterator[str]:
    for value in (TICK * tick for tick in range(ticks + 1)):
        x = LEFT + value * scale
        yield f'<path d="M{x:.1f} {TOP - 6}V{bottom}" stroke="{"#222" if value == 1 else "#ddd"}"/>'
        yield text(x, bottom + 16, f"{value:g}x", 'text-anchor="middle"')


def bars(speedups: Speedups, scale: float) -> Iterator[str]:
    for group, (model, ratios) in enumerate(speedups.items()):
        top = TOP + group * GROUP
        yield text(LEFT - 10, top + 1.5 * BAR + 4, model, 'text-anchor="end"')
        for index, (precision, color) in enumerate(COLORS.items()):
            y, length = top + index * BAR, ratios[precision] * scale
            yield box(LEFT, y, length, color)
            yield text(LEFT + length + 5, y + BAR - 3, f"{ratios[precision]:.2f}", 'font-size="11"')


def draw(speedups: Speedups, machine: str, versions: str) -> str:
    ticks = math.ceil(max(1, *(max(ratios.values()) for ratios in speedups.values())) / TICK)
    scale = (WIDTH - LEFT - RIGHT) / (ticks * TICK)
    bottom = TOP + GROUP * len(speedups)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + BOTTOM}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 24, "Speed-up over the faster of ONNX Runtime and OpenVINO", 'font-size="16" font-weight="bold"'),
        text(LEFT, 42, f'{machine}; "bf16" also faces OpenVINO\'s bfloat16', 'font-size="11"'),
        *legend(),
        *grid(ticks, scale, bottom),
        *bars(speedups, scale),
        text(LEFT, bottom + 38, versions, 'font-size="10" fill="#666"'),
        "</svg>\n",
    ]
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    figures = json.loads(options.figures.read_text())
    speedups = {row["workload"].split()[0]: row["speedups"] for row in figures.get("models", [])}
    if not speedups:
        parser.error(f"{options.figures} has no table of models")
    means = {name: statistics.geometric_mean(ratios[name] for ratios in speedups.values()) for name in COLORS}
    options.picture.write_text(draw(speedups | {"geometric mean": means}, figures["machine"], figures["versions"]))


if __name__ == "__main__":
    main()
