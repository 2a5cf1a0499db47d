"""The report's charts, drawn as SVG, since the base install has no plotting library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from asr_oracle.display.pages import Html, element
from asr_oracle.evaluation.keyword_spotting import Point
from asr_oracle.evaluation.results import Condition, Run

STYLE = """
svg text { font-size: 12px; fill: var(--faint); } svg .grid { stroke: var(--rule); }
.key { margin-right: 1.5rem; color: var(--ink); display: inline-block; }
.key b { display: inline-block; width: 1.4em; line-height: 1.4em; margin-right: .4em;
  border-radius: 50%; color: #fff; text-align: center; font-size: 12px; }
svg .number { fill: #fff; font-size: 11px; font-weight: 700; }
svg .name { fill: var(--ink); font-size: 13px; } svg .whisker { stroke: var(--ink); fill: none; }
"""
_COLOURS = ("#0072b2", "#d55e00", "#008a65", "#b0568c", "#8a6d00", "#5d6675")
_WIDTH, _HEIGHT = 460, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 445, 12, 210
_BAR_PITCH = 44
_LONGEST_NAME = 44


@dataclass(frozen=True)
class _Axis:
    """Maps values to pixels. The first and last ticks are at its ends."""

    ticks: dict[float, str]
    first_pixel: float
    last_pixel: float

    def __call__(self, value: float) -> float:
        low, high = min(self.ticks), max(self.ticks)
        share = (min(max(value, low), high) - low) / (high - low)
        return round(self.first_pixel + share * (self.last_pixel - self.first_pixel), 1)


def legend(runs: Sequence[Run]) -> Html:
    keys = (
        element("span", element("b", at + 1, style=f"background:{_colour(at)}"), name, class_="key")
        for at, name in enumerate(run.system.label for run in runs)
    )
    return element("p", *keys)


def ranking_chart(condition: Condition, error_name: str) -> Html:
    """A bar of error for each recognizer, the best first, with its interval."""
    bottom = _TOP + _BAR_PITCH * len(condition.runs)
    x_of = _Axis(_ticks_to(max(run.error_interval[1] for run in condition.runs)), 10, _RIGHT)
    parts = _upright_grid(x_of, f"{error_name} (%), with 95% intervals", bottom)
    for place, run in enumerate(condition.ranked):
        y, (low, high) = _TOP + _BAR_PITCH * place, map(x_of, run.error_interval)
        name = f"{run.system.label[-_LONGEST_NAME:]}: {run.error:.2f}%"
        colour, width = _colour(condition.runs.index(run)), round(x_of(run.error) - x_of(0), 1)
        parts += [
            element("text", name, x=x_of(0) + 4, y=y + 14, class_="name"),
            element("rect", x=x_of(0), y=y + 20, width=max(width, 1), height=16, fill=colour),
            element("path", d=f"M{low} {y + 24}v8m0 -4H{high}m0 -4v8", class_="whisker"),
        ]
    return _svg(parts, f"Each recognizer's {error_name} on {condition.title}", bottom + 40)


def size_chart(condition: Condition, error_name: str) -> Html:
    """Another recognizer's size is not known, so its error is a line across all sizes."""
    sizes = [math.log2(run.system.bytes / 1024) for run in condition.runs if run.system.bytes]
    smallest, largest = math.floor(min(sizes) - 0.3), math.ceil(max(sizes) + 0.3)
    stride = math.ceil((largest - smallest) / 6)
    powers = range(smallest, largest + stride, stride)
    x_of = _Axis({power: f"{2**power:g}" for power in powers}, _LEFT, _RIGHT)
    y_of = _Axis(_ticks_to(max(run.error_interval[1] for run in condition.runs)), _BOTTOM, _TOP)
    parts = _upright_grid(x_of, "file size (KB)") + _level_grid(y_of, f"{error_name} (%)")
    for at, run in enumerate(condition.runs):
        y, colour = y_of(run.error), _colour(at)
        tip = f"{run.system.label}: {run.error:.2f}% {error_name}"
        if run.system.bytes:
            # Models of one size step aside, or one would hide the other.
            x = x_of(sizes[at]) + 9 * sum(abs(x_of(x) - x_of(sizes[at])) < 6 for x in sizes[:at])
            low, high = map(y_of, run.error_interval)
            line = _line(f"M{x - 4} {high}h8m-4 0V{low}m-4 0h8", colour)
            tip += f", {run.system.bytes:,} bytes"
        else:
            x = _RIGHT - 18 * (len(condition.runs) - 1 - at)
            line = _line(f"M{_LEFT} {y}H{_RIGHT}", colour, stroke_dasharray="5 4")
            parts.append(element("text", "size unknown", x=_LEFT + 4, y=y - 4))
        parts.append(element("g", element("title", tip), line, *_marker(at, x, y)))
    return _svg(parts, f"Size against error on {condition.title}")


def spotting_chart(condition: Condition) -> Html:
    """It shows the strict end of each curve, out to twice the false alarms of the test."""
    spottings = [run.spotting for run in condition.runs]
    most = max(max(2 * x.false_alarms_an_hour, 5 / x.hours if x.hours else 0, 5) for x in spottings)
    worst = max(max([x.miss_rate or 0, *(p.miss_rate for p in _shown(x.curve))]) for x in spottings)
    x_of = _Axis(_ticks_to(most), _LEFT, _RIGHT)
    y_of = _Axis(_ticks_to(min(max(1.2 * worst, 10), 100)), _BOTTOM, _TOP)
    parts = _upright_grid(x_of, "false alarms an hour") + _level_grid(y_of, "misses (%)")
    for at, (run, spotting) in enumerate(zip(condition.runs, spottings, strict=True)):
        points = [x for x in _shown(spotting.curve) if x.false_alarms_an_hour <= max(x_of.ticks)]
        if points:
            steps = "".join(f"H{x_of(x.false_alarms_an_hour)}V{y_of(x.miss_rate)}" for x in points)
            start = f"M{x_of(points[0].false_alarms_an_hour)} {_TOP}"
            parts.append(_line(f"{start}{steps}H{_RIGHT}", _colour(at), class_="curve"))
        rate, misses = spotting.false_alarms_an_hour, spotting.miss_rate or 0
        tip = f"{run.system.label}: {misses:.1f}% missed, {rate:.1f} false alarms an hour"
        parts.append(element("g", element("title", tip), *_marker(at, x_of(rate), y_of(misses))))
    return _svg(parts, f"Misses against false alarms an hour on {condition.title}")


def _shown(curve: Sequence[Point]) -> list[Point]:
    """Of the points with as many false alarms, the one with the fewest misses."""
    return list({point.false_alarms_an_hour: point for point in curve}.values())


def _svg(parts: Sequence[Html], label: str, height: int = _HEIGHT) -> Html:
    box = f"0 0 {_WIDTH} {height}"
    return element("svg", *parts, width=_WIDTH, viewBox=box, role="img", aria_label=label)


def _upright_grid(x_of: _Axis, title: str, bottom: int = _BOTTOM) -> list[Html]:
    parts = [element("text", title, x=_WIDTH / 2, y=bottom + 34, text_anchor="middle")]
    for value, name in x_of.ticks.items():
        x = x_of(value)
        parts.append(element("line", x1=x, x2=x, y1=_TOP, y2=bottom, class_="grid"))
        parts.append(element("text", name, x=x, y=bottom + 16, text_anchor="middle"))
    return parts


def _level_grid(y_of: _Axis, title: str) -> list[Html]:
    turned = {"transform": "rotate(-90)", "text_anchor": "middle"}
    parts = [element("text", title, x=-(_TOP + _BOTTOM) / 2, y=12, **turned)]
    for value, name in y_of.ticks.items():
        y = y_of(value)
        parts.append(element("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid"))
        parts.append(element("text", name, x=_LEFT - 6, y=y + 4, text_anchor="end"))
    return parts


def _line(path: str, colour: str, **style: object) -> Html:
    return element("path", d=path, stroke=colour, stroke_width=1.5, fill="none", **style)


def _marker(position: int, x: float, y: float) -> list[Html]:
    return [
        element("circle", cx=x, cy=y, r=8, fill=_colour(position)),
        element("text", position + 1, x=x, y=y + 4, text_anchor="middle", class_="number"),
    ]


def _colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def _ticks_to(largest: float) -> dict[float, str]:
    """About five round numbers, from 0."""
    least = max(largest / 5, 0.001)
    power = 10 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return {step * at: f"{step * at:g}" for at in range(max(math.ceil(largest / step), 1) + 1)}
