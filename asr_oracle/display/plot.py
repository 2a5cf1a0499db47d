"""A picture of one decoded recording: its spectrogram, the network's posteriors and the words."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from asr_oracle.audio import Mixer, Recording, Resampler
from asr_oracle.display.printable import printable
from asr_oracle.errors import AsrOracleWarning, UsageError
from asr_oracle.features import HOP_MS, SAMPLE_RATE, compute_features
from asr_oracle.files.atomic import replacing
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.model.model import Model
from asr_oracle.transcript import Match, Transcript, Word

MOST_SECONDS = 60
_MOST_ROWS = 30
_WINDOW, _HOP, _RANGE_DB = 192, 32, 70
Spellings = dict[str, tuple[tuple[str, ...], ...]]  # word -> its pronunciations


class Plot:
    """Watches a recording as it is decoded, since a pipe cannot be read again, and then draws."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        self._path, self._channel = path, channel
        self._format = path.suffix[1:].lower() or "png"
        if self._format not in ("png", "svg", "pdf", "jpg", "jpeg"):
            raise UsageError(f"{path}: a plot is a .png, .svg, .pdf or .jpg file")
        self._pieces: list[np.ndarray] = []
        self._seconds = 0.0

    def watch(self, recording: Recording) -> None:
        self._name = recording.name
        self._mixer = Mixer(recording.channels, self._channel, recording.name)
        self._resampler = Resampler(recording.sample_rate, SAMPLE_RATE)

        def keep(block: np.ndarray) -> None:
            if self._seconds < MOST_SECONDS:
                self._pieces.append(self._resampler.feed(self._mixer.feed(block)))
            self._seconds += len(block) / recording.sample_rate

        recording.watchers.append(keep)

    def save(self, model: Model, transcript: Transcript, start: float, spelled: Spellings) -> None:
        """`spelled` has the words of the grammar, if there is one."""
        rest = self._resampler.feed(self._mixer.finish())
        samples = np.concatenate([*self._pieces, rest, self._resampler.finish()])
        if self._seconds > MOST_SECONDS:
            message = f"{self._path}: shows the first {MOST_SECONDS} s of {self._seconds:.0f} s"
            warnings.warn(message, AsrOracleWarning, stacklevel=2)
        samples = samples[: MOST_SECONDS * SAMPLE_RATE]
        figure = draw(model, samples, transcript, self._name, start, spelled)
        with replacing(self._path) as partial, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(partial, format=self._format, dpi=110)


def draw(
    model: Model,
    samples: np.ndarray,
    transcript: Transcript,
    title: str,
    start: float,
    spelled: Spellings,
) -> Figure:
    """`samples` are at 8 kHz, and begin `start` seconds into their file."""
    words = [word for word in transcript.words if word.start < MOST_SECONDS]
    matches = [match for match in transcript.matches if match.start < MOST_SECONDS]
    samples = np.pad(samples, (0, max(SAMPLE_RATE // 10 - len(samples), 0)))
    end = start + len(samples) / SAMPLE_RATE
    names, posteriors = word_posteriors(model, samples, [word.word for word in words], spelled)
    lanes = sorted({word.channel for word in words}) or [0]
    heights: tuple[float, ...] = (2.4, 0.5 + 0.19 * len(names), 0.25 + 0.5 * len(lanes))
    heights += (0.25 + 0.5 * len(lanes),) * bool(spelled)
    figure = Figure((max(9, 1.3 * (end - start)), sum(heights) + 1), layout="constrained")
    FigureCanvasAgg(figure)
    sound, outputs, heard, *meant = figure.subplots(
        len(heights), sharex=True, height_ratios=heights
    )
    shown = printable(title).encode(errors="replace").decode()
    sound.set_title(shown, loc="left", parse_math=False)

    decibels = _spectrogram(samples)
    picture = {"aspect": "auto", "origin": "lower"}
    sound.imshow(
        decibels, extent=(start, end, 0, 4), cmap="magma", vmin=-_RANGE_DB, vmax=0, **picture
    )
    sound.set_ylabel("kHz")

    last = start + posteriors.shape[1] * model.network.step * HOP_MS / 1000
    extent = (start, last, -0.5, len(names) - 0.5)
    outputs.imshow(
        posteriors, extent=extent, cmap="Blues", vmin=0, vmax=1, interpolation="nearest", **picture
    )
    outputs.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    outputs.set_ylabel("posterior")

    boxes = [(word, f"{word.word}\n{word.confidence:.2f}") for word in words]
    _draw_boxes(heard, "words", boxes, lanes, start, ("#d5e5f4", "#3573b0"))
    for axes in meant:
        labelled = [(match, _label(match)) for match in matches]
        _draw_boxes(axes, "matches", labelled, lanes, start, ("#dcefd9", "#3f8f46"))
    figure.axes[-1].set(xlim=(start, end), xlabel="seconds")
    return figure


def _label(match: Match) -> str:
    slots = ",  ".join(f"{name}: {value}" for name, value in match.slots.items())
    return f"{match.intent[:80]}  {match.confidence:.2f}\n{slots[:160]}".strip()


def _draw_boxes(
    axes: Axes,
    name: str,
    boxes: Sequence[tuple[Word | Match, str]],
    lanes: list[int],
    start: float,
    colours: tuple[str, str],
) -> None:
    for part, label in boxes:
        lane, left, right = lanes.index(part.channel), start + part.start, start + part.end
        axes.barh(lane, right - left, 0.9, left, color=colours[0], edgecolor=colours[1])
        middle = (left + right) / 2
        axes.text(middle, lane, label, ha="center", va="center", size=8, parse_math=False)
    axes.set_yticks(range(len(lanes)), [f"channel {at}" * (len(lanes) > 1) for at in lanes])
    axes.tick_params(left=False)
    axes.set(ylim=(len(lanes) - 0.5, -0.5), ylabel=name)


def word_posteriors(
    model: Model, samples: np.ndarray, heard: list[str], spelled: Spellings
) -> tuple[list[str], np.ndarray]:
    """Names and (rows, steps) posteriors: of each word or phone, of the rest, and of silence."""
    lexicon, network = model.lexicon, model.network
    outputs = np.exp(network.log_outputs(network.logits(compute_features(samples))))
    outputs /= outputs.sum(axis=1, keepdims=True)
    rows = _phone_rows(lexicon, outputs) if lexicon.tying else _word_rows(lexicon, heard, spelled)
    rows = dict(reversed(rows.items()))  # the picture is drawn from the bottom up
    silence = set(lexicon.units_of((SILENCE,)))
    rest = set(range(len(lexicon.units))).difference(silence, *rows.values())
    rows = {"(silence)": silence, **({"(other speech)": rest} if rest else {}), **rows}
    return list(rows), np.stack([outputs[:, sorted(own)].sum(axis=1) for own in rows.values()])


def _phone_rows(lexicon: Lexicon, outputs: np.ndarray) -> dict[str, set[int]]:
    """Tied units belong to no word, so the phones that were heard most take their place."""
    rows: dict[str, set[int]] = {}
    for unit, name in enumerate(lexicon.units):
        rows.setdefault(name.partition(".")[0], set()).add(unit)
    del rows[SILENCE]
    loudest = sorted(rows, key=lambda phone: -outputs[:, sorted(rows[phone])].sum())
    return {phone: rows[phone] for phone in sorted(loudest[:_MOST_ROWS])}


def _word_rows(lexicon: Lexicon, heard: list[str], spelled: Spellings) -> dict[str, set[int]]:
    rows: dict[str, set[int]] = {}
    taken: set[int] = set()
    for word, pronunciations in (
        {word: spelled[word] for word in heard} if spelled else lexicon.words
    ).items():
        apart = [phones for phones in pronunciations if set(phones).isdisjoint(lexicon.fillers)]
        units = {unit for phones in apart or pronunciations for unit in lexicon.units_of(phones)}
        # "Fourteen" borrows the units of "four", so unless it was heard it would only be an echo.
        if word in heard or (apart and units.isdisjoint(taken)):
            rows[word] = units
        taken |= units if apart else set()
    if len(rows) > _MOST_ROWS:
        rows = {word: rows[word] for word in list(dict.fromkeys(heard))[:_MOST_ROWS]}
    return rows


def _spectrogram(samples: np.ndarray) -> np.ndarray:
    """(frequencies, frames), in decibels under the peak."""
    padded = np.pad(samples - samples.mean(), _WINDOW // 2).astype(np.float64)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW), 2 * _WINDOW)) ** 2
    return 10 * np.log10(power.T / max(power.max(), 1e-20) + 1e-12)
