"""Indicator series as one self-contained SVG: a panel each, attention above and direction below."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from html import escape
from itertools import groupby

from .series import Point

WIDTH, LEFT, RIGHT = 960, 56, 936
HEADER, PANEL = 52, 200
LINE_TOP, LINE_BOTTOM, BAR_MIDDLE, BAR_REACH = 34, 132, 156, 16  # within a panel

# Red is up and green is down, as in Chinese markets.
STYLE = """
text{font:12px system-ui,"PingFang SC","Microsoft YaHei","Noto Sans CJK SC",sans-serif;fill:#59636e}
.name{font-size:15px;font-weight:600;fill:#1f2328}.end{text-anchor:end}.middle{text-anchor:middle}
.grid{stroke:#e4e8ec}.base{stroke:#8c959f;stroke-dasharray:4 3}
.line{fill:none;stroke:#1f5fa8;stroke-width:1.5;stroke-linejoin:round}.dot{fill:#1f5fa8}
.up{fill:#cf3b32}.down{fill:#1a8a5a}.tip{fill:#1f5fa8;opacity:0}.tip:hover{opacity:.15}
"""
_NOT_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def chart(points: Sequence[Point]) -> str:
    """`points` are ordered by series and then by period, as `indicators` gives them."""
    panels = [list(group) for _, group in groupby(points, lambda point: (point.domain, point.word))]
    height = HEADER + PANEL * len(panels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>经济指标</title><style>{STYLE}</style>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(
            LEFT,
            22,
            "线：关注度（占全部报道的比例，基期为 100）。柱：净方向（红升绿降）。断处无数据。",
        ),
        _text(LEFT, 40, "Line: attention, 100 in the base period. Bars: net direction, red is up."),
    ]
    for row, panel in enumerate(panels):
        parts += [f'<g transform="translate(0 {HEADER + PANEL * row})">', *_panel(panel), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(points: list[Point]) -> Iterator[str]:
    first, last = points[0].period, points[-1].period
    slot = (RIGHT - LEFT) / len(points)
    peak = max(points, key=lambda point: point.attention or 0)
    top = _round_up(max(peak.attention or 0, 100))

    def x(day: date) -> float:
        return (
            LEFT
            + slot / 2
            + (RIGHT - LEFT - slot) * (day - first).days / ((last - first).days or 1)
        )

    def y(attention: float | None) -> float:
        return LINE_BOTTOM - (LINE_BOTTOM - LINE_TOP) * (attention or 0) / top

    yield _text(LEFT, 22, " · ".join(filter(None, (peak.domain, peak.word))), "name")
    if peak.attention:
        yield _text(RIGHT, 22, f"最高 {_summary(peak)}", "end")
    for level in (0, top / 2, top):
        yield _rule(y(level), "grid") + _text(LEFT - 8, y(level) + 4, f"{level:g}", "end")
    yield _rule(y(100), "base") + _rule(BAR_MIDDLE, "grid")
    yield _text(LEFT - 8, BAR_MIDDLE + 4, "±1", "end")
    for day, label in _ticks([point.period for point in points]):
        yield f'<path class="grid" d="M{x(day):.1f} {LINE_TOP}V{BAR_MIDDLE + BAR_REACH}"/>'
        yield _text(x(day), BAR_MIDDLE + BAR_REACH + 15, label, "middle")
    for has_data, group in groupby(points, lambda point: point.attention is not None):
        run = [(x(point.period), y(point.attention)) for point in group]
        if has_data and len(run) == 1:
            yield f'<circle class="dot" cx="{run[0][0]:.1f}" cy="{run[0][1]:.1f}" r="2"/>'
        elif has_data:
            yield f'<path class="line" d="M{" ".join(f"{a:.1f},{b:.1f}" for a, b in run)}"/>'
    for point in points:
        if reach := BAR_REACH * (point.direction or 0):
            style, edge = "up" if reach > 0 else "down", BAR_MIDDLE - max(reach, 0)
            yield _box(x(point.period), min(0.8 * slot, 24), edge, abs(reach), style)
        if point.attention is not None:
            tip = f"<title>{_escaped(_summary(point))}</title>"
            yield _box(x(point.period), slot, LINE_TOP, LINE_BOTTOM - LINE_TOP, "tip", tip)


def _summary(point: Point) -> str:
    return f"{point.period}：{point.attention:g} {' '.join(map(str, point.drivers))}".strip()


def _round_up(value: float) -> float:
    step = 10 ** math.floor(math.log10(value))
    return next(top * step for top in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if top * step >= value)


def _ticks(periods: list[date]) -> list[tuple[date, str]]:
    """At most ten: the firsts of months, or of periods where there are few months."""
    days = (periods[0] + timedelta(n) for n in range((periods[-1] - periods[0]).days + 1))
    months = [day for day in days if day.day == 1]
    if len(months) < 3:
        return [(day, str(day)) for day in periods[:: math.ceil(len(periods) / 8)]]
    step = next((n for n in (1, 2, 3, 6) if len(months) <= 10 * n), 12 * (len(months) // 120 + 1))
    return [(day, f"{day:%Y-%m}") for day in months if (day.year * 12 + day.month - 1) % step == 0]


def _box(
    middle: float, width: float, top: float, height: float, style: str, inner: str = ""
) -> str:
    place = f'x="{middle - width / 2:.1f}" y="{top:.1f}" width="{width:.2f}" height="{height:.1f}"'
    return f'<rect class="{style}" {place}>{inner}</rect>'


def _rule(y: float, style: str) -> str:
    return f'<path class="{style}" d="M{LEFT} {y:.1f}H{RIGHT}"/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}">{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text))
