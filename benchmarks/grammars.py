"""Grammars: commands in noise, near misses, slots, wake phrases and lists, beside PocketSphinx.

    python benchmarks/grammars.py ../shared/speech ../shared/grammars/coffee.jsgf --split test
    python benchmarks/grammars.py ../shared/speech ../shared/grammars/coffee.jsgf --only orders \\
        --picovoice speech-to-intent-benchmark --model english --model coffee.safetensors

Every system hears the same 16 kHz samples on one thread. Times are CPU times, and include
resampling. PocketSphinx takes nearly all of a run's time: see --no-pocketsphinx and --most.
"""

import json
import os
import random
import re
import time
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

os.environ.setdefault("OMP_NUM_THREADS", "1")

import click
import numpy as np
from reporting import print_table, processor_name

import asr_oracle
from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.audio import read_audio, resample
from asr_oracle.corpus import read_clip, read_utterances
from asr_oracle.decoding.request import request_for
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.display.progress import progress
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar import GrammarSource, compile_grammar, read_source
from asr_oracle.training.tuning.near_misses import (
    FEWEST_WORDS,
    MOST_WORDS,
    NearMisses,
    without_value,
)

RATE = 16000
NOISE_LEVELS = range(24, 5, -3)  # dB
LOUDEST_FRAME = 2048
TEN_WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
LONG_LIST, LONGEST_LISTED = 10_000, 10
PARTS = ("orders", "near", "slots", "other", "wake", "words", "list")
MISSES_EACH = 3  # of each kind, for each sentence
Meaning = tuple[str, dict[str, str]]  # an intent and its slots
Listener = Callable[[np.ndarray], list[Meaning]]


class Clip(NamedTuple):
    samples: np.ndarray
    text: str = ""
    label: Meaning | None = None


class Ours:
    def __init__(self, model: str) -> None:
        self.name, self.recognizer = Path(model).stem, asr_oracle.load_model(model)
        self._acoustics = Acoustics(self.recognizer.model)
        self._scores: dict[int, np.ndarray] = {}

    def hear(
        self, samples: np.ndarray, source: GrammarSource, spots: bool = False
    ) -> list[Meaning]:
        """Untimed. The network runs once for a clip, however many grammars it is tried with."""
        if (key := zlib.crc32(samples.tobytes())) not in self._scores:
            self._scores[key] = self._acoustics.scores(resample(samples, RATE, SAMPLE_RATE))
        request = request_for(self.recognizer.model, grammar=source, find=spots)
        outcomes = Transcriber(request).finish(self._scores[key], len(samples) / RATE)
        return [(each.intent, each.slots) for each in transcript_of(request, [outcomes]).matches]

    def listener(self, source: GrammarSource, spots: bool) -> Listener:
        self.recognizer.prepare(grammar=source, find=spots)

        def listen(samples: np.ndarray) -> list[Meaning]:
            heard = self.recognizer.transcribe(samples, RATE, grammar=source, find=spots)
            return [(match.intent, match.slots) for match in heard.matches]

        return listen


@dataclass
class PocketSphinx:
    """Its en-us model and default settings. Our interpreter gives its words their meaning."""

    keyphrase_threshold: float
    name = "pocketsphinx"

    def listener(self, source: GrammarSource, spots: bool) -> Listener:
        import pocketsphinx

        grammar = compile_grammar(source)
        decoder = pocketsphinx.Decoder(
            lm=None, loglevel="FATAL", kws_threshold=self.keyphrase_threshold
        )
        for word, ways in zip(grammar.words, grammar.pronunciations, strict=True):
            if not decoder.lookup_word(word):
                decoder.add_word(word, " ".join(ways[0]), False)
        if spots:
            decoder.add_keyphrase("search", *source.phrases)
        else:
            listed = f"#JSGF V1.0; grammar list; public <list> = {' | '.join(source.phrases)};"
            decoder.add_jsgf_string("search", source.text or listed)
        decoder.activate_search("search")

        def listen(samples: np.ndarray) -> list[Meaning]:
            decoder.start_utt()
            pcm = (samples * 32768).clip(-32768, 32767).astype(np.int16)
            decoder.process_raw(pcm.tobytes(), full_utt=True)
            decoder.end_utt()
            words = heard.hypstr.split() if (heard := decoder.hyp()) else []
            return [(meant.intent, meant.slots) for _, _, meant in grammar.find(words)]

        return listen


System = Ours | PocketSphinx


class Run(NamedTuple):
    heard: list[list[Meaning]]
    hours: float
    speed: float  # in times real time


def run(listen: Listener, clips: Sequence[Clip], name: str) -> Run:
    started = time.process_time()
    heard = [listen(clip.samples) for clip in progress(clips, description=name, unit="clip")]
    seconds = sum(len(clip.samples) for clip in clips) / RATE
    return Run(heard, seconds / 3600, seconds / max(time.process_time() - started, 1e-9))


def share(outcomes: Iterable[Any]) -> str:
    listed = list(map(bool, outcomes))
    return f"{100 * np.mean(listed):.1f}%" if listed else "-"


def is_right(heard: list[Meaning], label: Meaning | None) -> bool:
    """As Picovoice scores: the intent and every labelled slot."""
    if not heard or label is None:
        return False
    (intent, slots), (wanted, labelled) = heard[0], label
    return intent == wanted and all(slots.get(n) == v.strip() for n, v in labelled.items())


def with_noise(speech: np.ndarray, noise: np.ndarray, level: float) -> np.ndarray:
    """As Picovoice mixes: by the loudest frame of each, and then to a peak of one half."""

    def loudest(samples: np.ndarray) -> float:
        frames = samples[: len(samples) // LOUDEST_FRAME * LOUDEST_FRAME].reshape(-1, LOUDEST_FRAME)
        return float(np.square(frames, dtype=np.float64).sum(axis=1).max())

    generator = np.random.default_rng([zlib.crc32(speech.tobytes()), round(level)])
    part = noise[generator.integers(len(noise) - len(speech)) :][: len(speech)]
    mixed = speech + part * (loudest(speech) / loudest(part) / 10 ** (level / 10)) ** 0.5
    return mixed / (2 * np.abs(mixed).max())


@dataclass
class Bench:
    sets: Path
    split: str
    most: int | None
    systems: list[System]
    coffee: GrammarSource
    picovoice: Path | None
    noise: str

    def some(self, items: list[Any]) -> list[Any]:
        return random.Random(0).sample(items, min(self.most or len(items), len(items)))

    def clips(self, *names: str, most_words: int = 1000) -> list[Clip]:
        """voice2 has no test set, so its dev set stands in."""
        splits = ("dev" if name.startswith("voice2") else self.split for name in names)
        manifests = (
            self.sets / f"{n}-{split}.jsonl" for n, split in zip(names, splits, strict=True)
        )
        utterances = [each for manifest in manifests for each in read_utterances(manifest)]
        return [
            Clip(
                read_clip(each, RATE),
                " ".join(each.words or ()),
                (each.intent or "", each.slots or {}),
            )
            for each in self.some([u for u in utterances if len(u.words or ()) <= most_words])
        ]

    def orders(self) -> None:
        if self.picovoice:
            data, name = self.picovoice / "data", "Picovoice's speech-to-intent benchmark"
            labels = json.loads((data / "label/label.json").read_text())
            clips = [
                Clip(read_audio(file, sample_rate=RATE), "", (label["intent"], label["slots"]))
                for file in self.some(sorted((data / "speech/clean").glob("*.wav")))
                for label in [labels[file.name]]
            ]
            noise = read_audio(data / f"noise/{self.noise}.wav", sample_rate=RATE)
        else:
            clips, name = self.clips("orders"), f"orders-{self.split}"
            noise = read_clip(
                read_utterances(self.sets / f"{self.noise}-noise-test.jsonl")[0], RATE
            )
        rows = []
        for system in self.systems:
            listen = system.listener(self.coffee, spots=False)
            runs = [run(listen, clips, system.name)]
            for level in NOISE_LEVELS:
                noisy = [Clip(with_noise(clip.samples, noise, level)) for clip in clips]
                runs.append(run(listen, noisy, f"{system.name} at {level} dB"))
            right = [list(map(is_right, each.heard, (c.label for c in clips))) for each in runs]
            scores = [*map(share, right), share(np.ravel(right[1:]))]
            rows.append([system.name, *scores, f"{runs[0].speed:,.1f}"])
        levels = [f"{level} dB" for level in NOISE_LEVELS]
        header = ["", "clean", *levels, f"{self.noise} noise, mean", "times real time"]
        print_table(f"Commands right in {name}, {len(clips)} clips", header, rows)

    def near_misses(self) -> None:
        """Each sentence against a grammar of one phrase; each order without its drink."""
        books = read_utterances(self.sets / "libri-other-train.jsonl")
        misses, rng = NearMisses(each.words or () for each in books), np.random.default_rng(0)
        corpora = [
            f"{c}-{kind}" for c in ("libri", "libri2", "voice2") for kind in ("other", "mixed")
        ]
        cases: list[list[tuple[Clip, GrammarSource]]] = [[], [], [], []]
        for clip in self.clips(*corpora, most_words=MOST_WORDS):
            if len(words := clip.text.split()) >= FEWEST_WORDS and misses.of(words, rng):
                kinds = [
                    [misses.of(words, rng, off) for _ in range(MISSES_EACH)] for off in (2, None)
                ]
                for own, phrases in zip(cases, [[words], *kinds], strict=False):
                    own += [(clip, GrammarSource(phrases=(" ".join(x),))) for x in phrases if x]
        for clip in self.clips("orders"):
            assert clip.label
            cases[-1].append((clip, without_value(self.coffee, clip.label[1]["coffeeDrink"])))
        rows = [
            [
                each.name,
                *(share(each.hear(c.samples, source) for c, source in own) for own in cases),
            ]
            for each in self.systems
            if isinstance(each, Ours)
        ]
        names = ["true phrases", "two phones off", "any other word", "unlisted drinks"]
        header = ["", *(f"{len(own)} {name}" for name, own in zip(names, cases, strict=True))]
        print_table(f"Accepted, on {self.split}", header, rows)

    def slots(self) -> None:
        """an4's birth dates and spelt strings. The values are what the rule makes of the text."""
        clips, columns = self.clips("an4-other", "an4-mixed", "an4-digits"), []
        for rule, shape in (("date", r"\d{4}-"), ("letters", "[A-Z]")):
            source = GrammarSource(f"public <{rule}_said> = <{rule}> {{value}};")
            grammar, cases = compile_grammar(source), []
            for clip in clips:
                found = grammar.find(words := clip.text.split())
                is_whole = [each[:2] for each in found] == [(0, len(words))]
                if is_whole and re.match(shape, (meant := found[0][2]).slots["value"]):
                    cases.append(clip._replace(label=(meant.intent, meant.slots)))
            columns.append((source, cases))
        rows = []
        for each in (each for each in self.systems if isinstance(each, Ours)):
            rows.append([each.name])
            for source, cases in columns:
                heard = [(each.hear(clip.samples, source), clip.label) for clip in cases]
                rows[-1].append(share(is_right(*pair) for pair in heard))
                rows[-1].append(share(pair[0] and not is_right(*pair) for pair in heard))
        dates, strings = (len(cases) for _, cases in columns)
        header = ["", f"{dates} dates right", "wrong", f"{strings} strings right", "wrong"]
        print_table(f"<date> and <letters> on an4-{self.split}", header, rows)

    def other(self) -> None:
        clips = self.clips("libri-other")
        rows = [
            [each.name, share(run(each.listener(self.coffee, False), clips, each.name).heard)]
            for each in self.systems
        ]
        title = f"The same grammar on libri-other-{self.split}, {len(clips)} sentences"
        print_table(title, ["", "give a match"], rows)

    def wake(self) -> None:
        said, rows = self.clips("wake"), []
        talk = self.clips("libri-other", "libri-mixed", "voice2-other", "voice2-mixed")
        for system in self.systems:
            found: list[list[Meaning]] = []
            for phrase in sorted({clip.text for clip in said}):
                listen = system.listener(GrammarSource(phrases=(phrase,)), spots=True)
                own = run(listen, [clip for clip in said if clip.text == phrase], phrase).heard
                other = run(listen, [clip for clip in talk if phrase not in clip.text], "libri")
                alarms, found = sum(map(len, other.heard)), found + own
                rate = f"{alarms / other.hours:.2f} ({alarms} in {other.hours:.2f} h)"
                rows.append([system.name, phrase, len(own), share(own), rate])
            rows.append([system.name, "all", len(found), share(found), ""])
        header = ["", "phrase", "clips", "found", "false alarms an hour"]
        print_table(
            f"Wake phrases in wake-{self.split} and the sentences of libri and voice2", header, rows
        )

    def words(self) -> None:
        clips, rows = self.clips("words-other"), []
        for system in self.systems:
            listen = system.listener(GrammarSource(phrases=TEN_WORDS), spots=False)
            pairs = list(zip(run(listen, clips, system.name).heard, clips, strict=True))
            right = [is_right(h, (clip.text, {})) for h, clip in pairs if clip.text in TEN_WORDS]
            others = [heard for heard, clip in pairs if clip.text not in TEN_WORDS]
            rows.append([system.name, len(right), share(right), len(others), share(others)])
        header = ["", "their clips", "right", "other words", "give a match"]
        print_table(f"A list of ten words on words-other-{self.split}", header, rows)

    def long_list(self) -> None:
        """The split's short sentences, among runs of three to six words from other books.

        PocketSphinx is left out, as it is too slow with so long a list.
        """
        said, talk = self.clips("libri-other", most_words=LONGEST_LISTED), self.clips("libri-mixed")
        books = [
            each.words or () for each in read_utterances(self.sets / "libri-other-train.jsonl")
        ]
        phrases, chance = dict.fromkeys(clip.text for clip in said), random.Random(0)
        while len(phrases) < LONG_LIST:
            words, count = chance.choice(books), chance.randint(3, 6)
            if len(words) > count:
                phrases[" ".join(words[chance.randrange(len(words) - count) :][:count])] = None
        rows = []
        for system in (each for each in self.systems if isinstance(each, Ours)):
            started = time.process_time()
            listen = system.listener(GrammarSource(phrases=tuple(phrases)), spots=False)
            seconds = time.process_time() - started
            listed, other = run(listen, said, system.name), run(listen, talk, system.name)
            right = share(map(is_right, listed.heard, ((clip.text, {}) for clip in said)))
            figures = [right, f"{listed.speed:,.1f}", share(other.heard), f"{other.speed:,.1f}"]
            rows.append([system.name, f"{seconds:.2f}", *figures])
        header = [
            "",
            "seconds to compile",
            f"{len(said)} listed sentences right",
            "times real time",
        ]
        header += [f"{len(talk)} others give a match", "times real time"]
        print_table(f"{LONG_LIST:,} phrases, on libri-{self.split}", header, rows)


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, path_type=Path))
@click.argument("grammar", type=click.Path(exists=True))
@click.option("--split", type=click.Choice(["dev", "test"]), default="dev", show_default=True)
@click.option("--model", "models", multiple=True, default=["english"], help="Repeatable.")
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Repeatable.")
@click.option("--most", type=click.IntRange(min=1), help="Take a seeded sample of each set.")
@click.option("--pocketsphinx/--no-pocketsphinx", default=True)
@click.option("--keyphrase-threshold", default=1e-20, show_default=True, help="PocketSphinx's.")
@click.option(
    "--picovoice",
    type=click.Path(exists=True, path_type=Path),
    help="Take the orders and the noise from this clone of Picovoice/speech-to-intent-benchmark.",
)
@click.option("--noise", default="kitchen", show_default=True, help="The clone also has cafe.")
def main(
    speech: Path,
    grammar: str,
    split: str,
    models: tuple[str, ...],
    only: tuple[str, ...],
    most: int | None,
    pocketsphinx: bool,
    keyphrase_threshold: float,
    picovoice: Path | None,
    noise: str,
) -> None:
    warnings.simplefilter("ignore", asr_oracle.AsrOracleWarning)
    systems: list[System] = [
        *map(Ours, models),
        *[PocketSphinx(keyphrase_threshold)] * pocketsphinx,
    ]
    bench = Bench(speech / "sets", split, most, systems, read_source(grammar), picovoice, noise)
    print(f"One core of {processor_name()}.\n")
    parts = (
        bench.orders,
        bench.near_misses,
        bench.slots,
        bench.other,
        bench.wake,
        bench.words,
        bench.long_list,
    )
    for name, part in zip(PARTS, parts, strict=True):
        if name in (only or PARTS):
            part()


if __name__ == "__main__":
    main()
