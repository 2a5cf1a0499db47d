"""For compare.py: WER and digit error rate on fixed samples, and their plot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from peer_cache import Heard, heard_by
from peer_systems import DICTATION, DIGITS, RATE
from reporting import has_dictation, print_table, read_digit_sets, read_sets

import asr_oracle
from asr_oracle.corpus import normalize_transcript, read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.english_normalizer import normalize_english
from asr_oracle.evaluation.significance import accuracy_interval
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.files.atomic import replacing
from asr_oracle.model.file import locate_model
from asr_oracle.recipes.models.scoreboard import is_plain, numbers_said

PLOTTED = "WER, `libri-other`"


@dataclass(frozen=True)
class Sample:
    utterances: list[Utterance]
    counts_words: bool = False  # and not digits
    held: tuple[str, ...] = ()  # the kinds of peer that may answer only with digit words

    def task_of(self, peer: str) -> str:
        return DIGITS if peer.startswith(self.held) else DICTATION

    def tokens(self, text: str) -> Sequence[str]:
        if self.counts_words:
            return normalize_english(text)
        return list("".join(numbers_said(normalize_transcript(text))))

    def scores(self, heard: Sequence[Heard]) -> list[Score]:
        return [
            score_words(self.tokens(" ".join(said.words or ())), self.tokens(each.text))
            for said, each in zip(self.utterances, heard, strict=True)
        ]


@dataclass(frozen=True)
class Point:
    is_ours: bool
    wer: float
    times_real_time: float
    megabytes: float


def read_samples(speech: Path, every: int) -> dict[str, Sample]:
    def sample(name: str, stride: int = 1) -> list[Utterance]:
        return read_sets(speech, name)[:: stride * every]

    mixed = [each for each in read_sets(speech, "libri-mixed-test") if is_plain(each.words or ())]
    return {
        PLOTTED: Sample(sample("libri-other-test", 16), counts_words=True),
        "WER, `voice2`": Sample(sample("voice2-other-dev", 6), counts_words=True),
        "digit error, `libri-mixed`": Sample(mixed[:: 3 * every]),
        "digit error, `prompts-mixed`": Sample(sample("prompts-mixed-test")),
        "digit error, four digit sets": Sample(
            read_digit_sets(speech)[:: 5 * every], held=("PocketSphinx", "Whisper", "wav2vec2")
        ),
        "digit error, `phone`": Sample(sample("phone-digits-dev"), held=("PocketSphinx",)),
    }


def heard_by_model(name: str, sample: Sample) -> list[Heard] | None:
    if sample.counts_words and not has_dictation(name):
        return None
    model, size, heard = asr_oracle.load_model(name), locate_model(name).stat().st_size, []
    options = {"dictation": True} if sample.counts_words else {}
    clips = [read_clip(each, RATE) for each in sample.utterances]
    model.transcribe(clips[0][:RATE], RATE, **options)  # as for a peer: a first call is slow
    for clip in clips:
        started = time.process_time()
        transcript = model.transcribe(clip, RATE, **options)
        text = transcript.text if sample.counts_words else " ".join(transcript.digits)
        heard.append(Heard(text, len(clip) / RATE, time.process_time() - started, size))
    return heard


def compare(
    speech: Path, every: int, models: Sequence[str], peers: Sequence[str], cache: Path
) -> dict[str, Point]:
    """Prints the table, and returns what `plot` takes."""
    rows, points = [], {}
    names = [*(Path(each).stem for each in models), *peers]
    for label, sample in read_samples(speech, every).items():
        everyone = [heard_by_model(name, sample) for name in models]
        everyone += [heard_by(x, sample.task_of(x), sample.utterances, cache) for x in peers]
        cells = []
        for name, heard in zip(names, everyone, strict=True):
            if heard is None:
                cells.append("")
                continue
            scores = sample.scores(heard)
            total = sum(scores, Score())
            low, high = accuracy_interval(scores, [each.speaker for each in sample.utterances])
            cells.append(f"{total.word_error:.1f} ({100 - high:.0f}-{100 - low:.0f})")
            if label == PLOTTED:
                speed = sum(x.audio_seconds for x in heard) / sum(x.cpu_seconds for x in heard)
                size = heard[0].model_bytes / 1e6
                points[name] = Point(name not in peers, total.word_error, speed, size)
        rows.append([label, f"{len(sample.utterances)} / {total.reference_words}", *cells])
    blank = dict.fromkeys(names, "")
    speeds = blank | {name: f"{each.times_real_time:,.1f}" for name, each in points.items()}
    sizes = blank | {name: f"{each.megabytes:.1f}" for name, each in points.items()}
    rows.append(["dictation, times real time", "", *speeds.values()])
    rows.append(["dictation, model MB", "", *sizes.values()])
    header = ["", "clips / words", *(name if name in peers else f"`{name}`" for name in names)]
    print_table("Per cent, with the 95% interval", header, rows)
    return points


def plot(points: dict[str, Point], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    by_size, by_speed = figure.subplots(1, 2, sharey=True)
    for name, each in points.items():
        for axes, x in ((by_size, each.megabytes), (by_speed, each.times_real_time)):
            axes.plot(x, each.wer, "o", color="C3" if each.is_ours else "C0")
            axes.annotate(name, (x, each.wer), (0, 7), textcoords="offset points", ha="center")
    for axes, label in ((by_size, "model size (MB)"), (by_speed, "times real time, one core")):
        axes.set(xscale="log", xlabel=label)
        axes.margins(x=0.2)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.grid(alpha=0.3)
    highest = max(each.wer for each in points.values())
    by_size.set(ylabel="WER on read sentences (%)", ylim=(0, 1.2 * highest + 1))
    with replacing(path) as partial_path:
        figure.savefig(partial_path, dpi=110, format="png")
