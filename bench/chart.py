"""Draws the whole-model speed-ups of docs/performance.md as docs/images/speedups.svg.

It reads each table under that heading that has columns named "Speed-up...": a row becomes a group
of bars, one for each such column. With --check it only tells whether the chart is up to date.
"""

import argparse
import math
import re
import sys
from html import escape
from itertools import groupby
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGE, CHART = DOCS / "performance.md", DOCS / "images/speedups.svg"
HEADING = "## Whole models"
TITLE = "Speed-up over the faster of ONNX Runtime and OpenVINO"
# Middle tones, legible on white and on black: an image cannot know the page's colours.
INK, COLOURS = "#777f89", ("#2f81d9", "#d9822b", "#3a9d5d", "#a568c9")
PLOT_WIDTH, TOP, BAR, GAP, LETTER_WIDTH = 520, 58, 14, 12, 7.6
TICK = 0.5

Rows = list[tuple[str, dict[str, float]]]  # a label, and a speed-up for each series


def read_rows(page: str) -> Rows:
    section = page.partition(f"\n{HEADING}\n")[2].partition("\n## ")[0]
    rows: Rows = []
    for is_table, lines in groupby(section.splitlines(), lambda line: line.startswith("|")):
        if not is_table:
            continue
        header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        for cells in body:
            values = {
                name.removeprefix("Speed-up").strip(", "): float(number[0])
                for name, cell in zip(header, cells, strict=True)
                if name.startswith("Speed-up") and (number := re.search(r"\d+(\.\d+)?", cell))
            }
            if values:
                rows.append((re.sub(r"[`*]", "", cells[0]), values))
    return rows


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style and " "}{style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 2}" fill="{colour}"/>'


def draw(rows: Rows) -> str:
    series = list(dict.fromkeys(name for _, values in rows for name in values))
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(series)}
    left = round(LETTER_WIDTH * max(len(label) for label, _ in rows)) + 16
    ticks = math.ceil(max(1, *(max(values.values()) for _, values in rows)) / TICK)
    scale = PLOT_WIDTH / (ticks * TICK)

    parts = [text(left, 18, TITLE, 'font-weight="bold"')]
    x: float = left
    for name, colour in colours.items():
        parts += [box(x, 30, BAR - 2, colour), text(x + BAR + 4, 41, name)]
        x += 3 * BAR + LETTER_WIDTH * len(name)
    y = TOP
    for label, values in rows:
        parts.append(text(left - 8, y + BAR * len(values) / 2 + 3, label, 'text-anchor="end"'))
        for name, value in values.items():
            parts.append(box(left, y, value * scale, colours[name]))
            end = left + max(value, 1) * scale  # a loss's figure stands clear of the line at 1
            parts.append(text(end + 5, y + BAR - 4, f"{value:.2f}", 'font-size="12"'))
            y += BAR
        y += GAP
    for tick in range(ticks + 1):
        parts.append(
            text(left + tick * TICK * scale, y + 12, f"{tick * TICK:g}", 'text-anchor="middle"')
        )
    axis = f"M{left} {y - 4}h{PLOT_WIDTH}M{left + scale:.0f} {TOP - 8}V{y - 4}"
    parts.append(f'<path d="{axis}" stroke="{INK}" stroke-width="1.5"/>')

    width, height = left + PLOT_WIDTH + 44, y + 22
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, f"<title>{TITLE}</title>", *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    rows = read_rows(PAGE.read_text())
    if not rows:
        sys.exit(f'{PAGE} has no table with a column "Speed-up..." under "{HEADING}"')
    if not check:
        CHART.parent.mkdir(exist_ok=True)
        CHART.write_text(draw(rows))
    elif not CHART.exists() or CHART.read_text() != draw(rows):
        sys.exit(f"{CHART} differs from the table: run python3 bench/chart.py")


if __name__ == "__main__":
    main()
