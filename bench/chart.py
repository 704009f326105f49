#!/usr/bin/env python3
"""Draw saved races as one SVG on stdout.

    chart.py TITLE=FILE...
"""
import json
import sys
from html import escape
from pathlib import Path

LEFT, BARS, WIDTH, ROW = 110, 500, 700, 22

shapes, y = [], 8
for title, _, path in (arg.rpartition("=") for arg in sys.argv[1:]):
    rows = sorted(json.loads(Path(path).read_text()), key=lambda row: row["cpu_us"])
    y += ROW
    shapes.append(f'<text x="12" y="{y - 6}" font-weight="bold">{escape(title)}</text>')
    for row in rows:
        length = BARS * row["cpu_us"] / rows[-1]["cpu_us"]
        colour = "#1a6fd4" if row["name"] == "hikyakuc" else "#aab2bd"
        shapes += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{escape(row["name"])}</text>',
            f'<rect x="{LEFT}" y="{y + 3}" width="{length:.1f}" height="{ROW - 6}" fill="{colour}"/>',
            f'<text x="{LEFT + length + 6:.1f}" y="{y + 15}">{row["cpu_us"]:.3g} µs</text>',
        ]
        y += ROW
    y += 10
print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#1c2430">')
print(f'<rect width="{WIDTH}" height="{y}" fill="#fff"/>', *shapes, "</svg>", sep="\n")
