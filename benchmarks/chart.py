"""Draw the workloads suite's ratios: python -m benchmarks.chart RESULTS.json > docs/images/speed.svg"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SERIES = {"Howdah to Hadoop": ("generator job", "#3f86d6"), "Vectorised to Hadoop": ("vectorised job", "#d9822b")}
LEFT, TOP, BAR, ROW, WIDTH = 90, 56, 15, 42, 640


def shapes(rows: list[dict[str, Any]]) -> Iterator[str]:
    scale = (WIDTH - LEFT - 50) / max(row[column] for row in rows for column in SERIES)
    yield '<text x="10" y="20" font-weight="bold">Times as fast as tuned Java Hadoop (the line), on 200 MB</text>'
    for at, (label, colour) in enumerate(SERIES.values()):
        yield f'<rect x="{LEFT + 140 * at}" y="31" width="11" height="11" fill="{colour}"/>'
        yield f'<text x="{LEFT + 140 * at + 16}" y="41">{label}</text>'
    for number, row in enumerate(rows):
        top = TOP + ROW * number
        yield f'<text x="{LEFT - 8}" y="{top + BAR + 4}" text-anchor="end">{row["Workload"]}</text>'
        for at, (column, (_, colour)) in enumerate(SERIES.items()):
            length, y = row[column] * scale, top + (BAR + 1) * at
            yield f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="{BAR}" fill="{colour}"/>'
            yield f'<text x="{LEFT + length + 5:.0f}" y="{y + BAR - 3}">{row[column]:.1f}x</text>'
    yield f'<path d="M{LEFT + scale:.0f} {TOP - 5}v{ROW * len(rows)}" stroke="#222"/>'


def main() -> None:
    rows = [row for row in json.loads(Path(sys.argv[1]).read_text())["rows"] if "Howdah vectorised" in row]
    size = f'width="{WIDTH}" height="{TOP + ROW * len(rows)}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">')
    print(f'<rect {size} fill="white"/>', *shapes(rows), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
