"""The tables and plots that recipes share."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from asr_oracle.files.atomic import replacing

Estimate = tuple[float, Sequence[float], Sequence[float]]  # a mean, its interval, and each seed's
_LEVEL = 0.05  # a lower p-value is unlikely to be chance


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal."""
    return tabulate(list(rows), header, "github", disable_numparse=True)


def with_interval(value: float, interval: Sequence[float], sign: str = "") -> str:
    return f"{value:{sign}.2f} ({interval[0]:{sign}.2f} to {interval[1]:{sign}.2f})"


def finding(claims: Iterable[tuple[str, str, float, float, float]], errors: str) -> str:
    """A sentence for each two models, their error rates and the p-value of their difference."""
    sentences = []
    for a, b, ours, theirs, p_value in claims:
        change = f"{abs(ours / theirs - 1):.0%} " if theirs else ""
        made = f"{change}{'fewer' if ours < theirs else 'more'} {errors} than"
        chance = "is unlikely to be chance" if p_value < _LEVEL else "could be chance"
        p_text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
        sentences.append(
            f"The {_called(a)} made {made if ours != theirs else f'as many {errors} as'} the "
            f"{_called(b)} ({ours:.1f}% against {theirs:.1f}%), which {chance} ({p_text})."
        )
    return "\n".join(sentences)


def _called(name: str) -> str:
    return {"otn": "OTN", "oracle": "oracle", "baseline": "baseline"}.get(name, f"model {name}")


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
