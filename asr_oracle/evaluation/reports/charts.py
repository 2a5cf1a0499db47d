"""The layout of the report's charts, in pixels. The base install has no plotting library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from asr_oracle.evaluation.keyword_spotting import Point
from asr_oracle.evaluation.results import Condition

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 440, 12, 210
_BAR_PITCH = 44
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Axis:
    """Maps values to pixels. The first and last ticks are at its ends."""

    title: str
    ticks: dict[float, str]
    first_pixel: float
    last_pixel: float

    def __call__(self, value: float) -> float:
        low, high = min(self.ticks), max(self.ticks)
        share = (min(max(value, low), high) - low) / (high - low)
        return round(self.first_pixel + share * (self.last_pixel - self.first_pixel), 1)


class Bar(NamedTuple):
    series: int
    name: str
    y: float
    width: float
    low: float
    high: float


class Dot(NamedTuple):
    series: int
    name: str
    tip: str
    x: float
    y: float
    line: str  # an SVG path
    is_unsized: bool = False


@dataclass(frozen=True)
class Chart:
    label: str
    x: Axis
    y: Axis | None = None
    bars: Sequence[Bar] = ()
    dots: Sequence[Dot] = ()
    caption: str = ""
    top: int = _TOP
    bottom: int = _BOTTOM


def ranking_chart(condition: Condition, error_name: str) -> Chart:
    """A bar of error for each recognizer, the best first, with its interval."""
    x_of = Axis(f"{error_name} (%), with 95% intervals", _error_ticks(condition), 10, _RIGHT)
    bars = [
        Bar(
            condition.runs.index(run),
            f"{run.system.label[-_LONGEST_NAME:]}: {run.error:.2f}%",
            _TOP + _BAR_PITCH * place,
            max(round(x_of(run.error) - x_of(0), 1), 1),
            *map(x_of, run.error_interval),
        )
        for place, run in enumerate(condition.ranked)
    ]
    label = f"Each recognizer's {error_name} on {condition.title}"
    return Chart(label, x_of, bars=bars, bottom=_TOP + _BAR_PITCH * len(bars))


def size_chart(condition: Condition, error_name: str) -> Chart:
    """A file of hypotheses has no size, so its error is a line across all sizes."""
    sizes = [math.log2(run.system.bytes) for run in condition.runs if run.system.bytes]
    smallest, largest = math.floor(min(sizes) - 0.3), math.ceil(max(sizes) + 0.3)
    stride = math.ceil((largest - smallest) / 5)
    powers = range(smallest, largest + stride, stride)
    x_of = Axis("file size", {power: _size_name(power) for power in powers}, _LEFT, _RIGHT - 10)
    y_of = Axis(f"{error_name} (%)", _error_ticks(condition), _BOTTOM, _TOP)
    dots, taken = [], []
    for at, run in enumerate(condition.runs):
        name, size, y = run.system.label, run.system.bytes, y_of(run.error)
        tip = f"{name}: {run.error:.2f}% {error_name}"
        if size:
            taken.append(x := x_of(math.log2(size)))
            x += 9 * sum(abs(x - each) < 6 for each in taken[:-1])  # or one would hide the other
            low, high = map(y_of, run.error_interval)
            line = f"M{x - 4} {high}h8m-4 0V{low}m-4 0h8"
            dots.append(Dot(at, name, f"{tip}, {size:,} bytes", x, y, line))
        else:
            x = x_of.last_pixel - 18 * (len(condition.runs) - 1 - at)
            dots.append(Dot(at, name, tip, x, y, f"M{_LEFT} {y}H{x_of.last_pixel}", True))
    return Chart(f"Size against error on {condition.title}", x_of, y_of, dots=dots)


def det_chart(condition: Condition) -> Chart:
    """The detection error tradeoff: each curve's strict end, to twice the test's false alarms."""
    spottings = [run.spotting for run in condition.runs]
    most = max(max(2 * x.false_alarms_an_hour, 5 / x.hours if x.hours else 0, 5) for x in spottings)
    worst = max(max([x.miss_rate or 0, *(p.miss_rate for p in _shown(x.curve))]) for x in spottings)
    x_of = Axis("false alarms an hour", _ticks_to(most), _LEFT, _RIGHT)
    y_of = Axis("misses (%)", _ticks_to(min(max(1.2 * worst, 10), 100)), _BOTTOM, _TOP)
    dots = []
    for at, (run, spotting) in enumerate(zip(condition.runs, spottings, strict=True)):
        points = [x for x in _shown(spotting.curve) if x.false_alarms_an_hour <= max(x_of.ticks)]
        steps = "".join(f"H{x_of(x.false_alarms_an_hour)}V{y_of(x.miss_rate)}" for x in points)
        line = f"M{x_of(points[0].false_alarms_an_hour)} {_TOP}{steps}H{_RIGHT}" if points else ""
        name, rate, misses = (
            run.system.label,
            spotting.false_alarms_an_hour,
            spotting.miss_rate or 0,
        )
        tip = f"{name}: {misses:.1f}% missed, {rate:.1f} false alarms an hour"
        dots.append(Dot(at, name, tip, x_of(rate), y_of(misses), line))
    label = f"Misses against false alarms an hour on {condition.title}"
    caption = "A dot is the result as tested. A line is what a threshold can trade."
    return Chart(label, x_of, y_of, dots=dots, caption=caption)


def _shown(curve: Sequence[Point]) -> list[Point]:
    """Of the points with as many false alarms, the one with the fewest misses."""
    return list({point.false_alarms_an_hour: point for point in curve}.values())


def _size_name(power: int) -> str:
    return f"{2 ** (power % 10)} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power // 10]}"


def _error_ticks(condition: Condition) -> dict[float, str]:
    return _ticks_to(max(run.error_interval[1] for run in condition.runs))


def _ticks_to(largest: float) -> dict[float, str]:
    """About five round numbers, from 0."""
    least = max(largest / 5, 0.001)
    power = 10 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return {step * at: f"{step * at:g}" for at in range(max(math.ceil(largest / step), 1) + 1)}
