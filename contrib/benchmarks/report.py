"""Rows of results as text, JSON and SVG."""
import math
from html import escape

from measure import BASELINE, FLOOR, MUSTER, Row


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cell(row: Row, name: str) -> str:
    median = f"{number(row.medians[name])} {row.unit}" if name in row.medians else "no result"
    lost = row.lost.get(name)
    return f"{median} (lost {lost} of {lost + len(row.samples[name])})" if lost else median


def _outcome(value: float, target: float) -> str:
    return "met" if value <= target else "MISSED"


def _ratio(row: Row, name: str | None) -> str:
    if (ratio := row.ratio_to(name)) is None:
        return ""
    interval = row.interval_to(name)
    return f"{ratio:.2f} ({interval[0]:.2f} to {interval[1]:.2f}) x {name}" if interval else f"{ratio:.2f} x {name}"


def _verdict(row: Row) -> str:
    if row.skipped:
        return f"SKIPPED: {row.skipped}"
    if row.limit is not None and MUSTER in row.medians:
        return f"target {row.limit} {row.unit}: {_outcome(row.medians[MUSTER], row.limit)}"
    if (ratio := row.ratio_to(row.rival)) is None:
        return ""
    target = "" if row.target is None else f", target {row.target}: {_outcome(ratio, row.target)}"
    return _ratio(row, row.rival) + target


def as_text(row: Row) -> str:
    cells = [f"{name} {_cell(row, name)}" for name in row.samples]
    to_baseline = "" if row.rival == BASELINE else _ratio(row, BASELINE)
    return f"{row.title}\n    " + " | ".join(filter(None, [*cells, to_baseline, _verdict(row)]))


def as_json(row: Row) -> dict[str, object]:
    return {"title": row.title, "unit": row.unit, "medians": row.medians, "lost": row.lost, "rival": row.rival,
            "ratio": row.ratio_to(row.rival), "interval": row.interval_to(row.rival),
            "baseline_ratio": row.ratio_to(BASELINE), "baseline_interval": row.interval_to(BASELINE),
            "target": row.target, "limit": row.limit, "skipped": row.skipped,
            "samples": {name: [round(value, 3) for value in values] for name, values in row.samples.items()}}


_WIDTH, _LINE, _LEFT, _BARS = 420, 16, 70, 210


def _panel(row: Row) -> list[str]:
    """One bar a contender, on a linear scale of the row's own."""
    longest = max(row.medians.values())
    shapes = [f'<text x="8" y="{_LINE}" font-weight="bold">{escape(row.title)}</text>']
    for index, name in enumerate(row.samples):
        y = (index + 2) * _LINE + 2
        length = max(1, round(_BARS * row.medians.get(name, 0) / longest))
        colour = {MUSTER: "#1f6fb2", BASELINE: "#9cc0e0", FLOOR: "#d0d4d9"}.get(name, "#8a939c")
        shapes += [f'<text x="{_LEFT - 6}" y="{y}" text-anchor="end">{escape(name)}</text>',
                   f'<rect x="{_LEFT}" y="{y - 10}" width="{length}" height="12" fill="{colour}"/>',
                   f'<text x="{_LEFT + length + 5}" y="{y}">{escape(_cell(row, name))}</text>']
    return shapes


def as_svg(rows: list[Row]) -> str:
    """The rows, two abreast."""
    height = (max(len(row.samples) for row in rows) + 2) * _LINE
    panels = [f'<g transform="translate({index % 2 * _WIDTH},{index // 2 * height})">{"".join(_panel(row))}</g>\n'
              for index, row in enumerate(rows)]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * _WIDTH}" height="{math.ceil(len(rows) / 2) * height}"'
            ' font-family="sans-serif" font-size="11">\n<rect width="100%" height="100%" fill="white"/>\n'
            f'{"".join(panels)}</svg>\n')
