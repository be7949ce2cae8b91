#!/usr/bin/env python3
"""Draws the speed-ups that `compare.py --json` saved as a bar chart, in SVG."""

import argparse
import json
import math
import statistics
from pathlib import Path
from xml.sax.saxutils import escape

COLOURS = ["#1f6feb", "#e8890c", "#2da44e", "#8250df", "#cf222e"]
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 170, 50, 64, 34
BAR, GAP = 11, 9
PEER_NAMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "iree": "IREE"}
MEAN = "geometric mean"

# By thread count, then by model.
Speedups = dict[int, dict[str, float]]


def read(paths: list[Path]) -> tuple[Speedups, list[str]]:
    """Returns the speed-ups with their means, and the peers that they are over."""
    rows = [row for path in paths for row in json.loads(path.read_text())]
    speedups: Speedups = {}
    for row in rows:
        if not row["speedup"]:
            raise SystemExit(f"{row['model']} has no speed-up at {row['threads']} thread(s)")
        speedups.setdefault(row["threads"], {})[row["model"]] = row["speedup"]
    for series in speedups.values():
        series[MEAN] = statistics.geometric_mean(series.values())
    engines = dict.fromkeys(name for row in rows for name in row["results"])
    return speedups, [PEER_NAMES.get(name, name) for name in engines if not name.startswith("nnc")]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(speedups: Speedups, title: str) -> str:
    names = dict.fromkeys(model for series in speedups.values() for model in series)
    models = sorted(names, key=lambda model: model == MEAN)
    pitch = BAR * len(speedups) + GAP
    floor = TOP + pitch * len(models)
    largest = max(max(series.values()) for series in speedups.values())
    step = 0.5 if largest <= 4 else math.ceil(largest / 8)
    ticks = math.ceil(largest / step)
    scale = (WIDTH - LEFT - RIGHT) / (ticks * step)

    parts = [
        box(0, 0, WIDTH, floor + BOTTOM, "white"),
        text(12, 24, title, 'font-size="15" font-weight="bold"'),
    ]
    for tick in range(ticks + 1):
        x = LEFT + tick * step * scale
        parts.append(box(x, TOP - GAP, 1, floor - TOP + GAP, "#d0d7de"))
        parts.append(text(x, floor + 16, f"{tick * step:g}×", 'text-anchor="middle"'))
    for row, model in enumerate(models):
        style = 'text-anchor="end"' + ' font-weight="bold"' * (model == MEAN)
        parts.append(text(LEFT - 8, TOP + row * pitch + (pitch - GAP) / 2 + 4, model, style))
    for index, (threads, series) in enumerate(speedups.items()):
        colour, x = COLOURS[index % len(COLOURS)], LEFT + index * 100
        parts.append(box(x, 36, BAR, BAR, colour))
        parts.append(text(x + BAR + 5, 46, f"{threads} thread" + "s" * (threads > 1)))
        for model, speedup in series.items():
            y = TOP + models.index(model) * pitch + index * BAR
            parts.append(box(LEFT, y, speedup * scale, BAR - 1, colour))
            parts.append(
                text(LEFT + speedup * scale + 4, y + 9, f"{speedup:.2f}", 'font-size="10"')
            )
    parts.append(box(LEFT + scale, TOP - GAP, 1, floor - TOP + GAP, "#1f2328"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{floor + BOTTOM}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--note", help="ends the title, such as 'fp32, AMD Zen 5'")
    args = parser.parse_args()
    speedups, peers = read(args.results)
    title = "Speed-up over " + "the faster of " * (len(peers) > 1) + " and ".join(peers)
    args.output.write_text(
        draw(speedups, title + (f" ({args.note})" if args.note else "")), "utf-8"
    )


if __name__ == "__main__":
    main()
