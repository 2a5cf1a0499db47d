"""The tables and plots that recipes share."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from asr_oracle.files.atomic import replacing

Estimate = tuple[float, Sequence[float], Sequence[float]]  # a mean, its interval, and each seed's


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal."""
    return tabulate(list(rows), header, "github", disable_numparse=True)


def with_interval(value: float, interval: Sequence[float], sign: str = "") -> str:
    return f"{value:{sign}.2f} ({interval[0]:{sign}.2f} to {interval[1]:{sign}.2f})"


def plot_rows(path: Path, title: str, measure: str, rows: Mapping[str, Estimate]) -> None:
    figure = Figure(figsize=(9, 1.5 + 0.4 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for row, (mean, interval, seeds) in enumerate(rows.values()):
        axes.plot(interval, [row, row], "C0-", mean, row, "C0o", seeds, [row] * len(seeds), "C1x")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel=f"{measure} (bar: 95% interval; crosses: seeds)", ylim=(len(rows) - 0.5, -0.5))
    axes.axvline(0, color="black", linewidth=0.8)
    axes.grid(axis="x", alpha=0.3)
    save_figure(figure, title, path)


def plot_curves(
    path: Path,
    title: str,
    labels: tuple[str, str],
    curves: Mapping[str, Mapping[int, Estimate]],
    levels: Mapping[str, float],
) -> None:
    """Each curve against a size, on a logarithmic axis. `levels` are drawn as flat lines."""
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    for index, (label, curve) in enumerate(curves.items()):
        color, aside = f"C{index}", 1.03 ** (index - (len(curves) - 1) / 2)
        points = {size * aside: curve[size] for size in sorted(curve)}
        axes.plot(list(points), [each[0] for each in points.values()], f"{color}o-", label=label)
        for x, (_, interval, seeds) in points.items():
            axes.plot(
                [x, x], interval, f"{color}-", [x] * len(seeds), seeds, f"{color}x", alpha=0.5
            )
    for index, (label, level) in enumerate(levels.items()):
        axes.axhline(level, color=f"C{len(curves) + index}", linestyle="--", label=label)
    axes.set(xscale="log", xlabel=labels[0])
    axes.set_ylabel(f"{labels[1]} (bar: 95% interval; crosses: seeds)")
    ticks = sorted({size for curve in curves.values() for size in curve})
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)
    axes.legend()
    save_figure(figure, title, path)


def save_figure(figure: Figure, title: str, path: Path) -> None:
    figure.suptitle(title)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)
