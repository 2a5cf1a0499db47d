"""The dev sets, their harder copies and the grammars on which a bundled model is tuned."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.noise import speech_power
from asr_oracle.grammar import Grammar, GrammarSource, compile_grammar, read_source
from asr_oracle.model.model import Model
from asr_oracle.recipes.models.pool import is_dev_noise
from asr_oracle.training.augment.lines import over_a_bad_line
from asr_oracle.training.augment.sounds import make_sounds
from asr_oracle.training.tuning import Example, Trial, tune
from asr_oracle.training.tuning.near_misses import FEWEST_WORDS, NearMisses, without_value

_COMMANDS = "yes no up down left right on off stop go"
_OTHER_COMMANDS = "bed cat happy up left zero one five computer"
# Only the first is said in dev. The others show how often phrases of its size are heard wrongly.
_WAKE_PHRASES = """computer, hey robot, okay kitchen, porcupine, bumblebee, wake up buddy, melissa,
    hello lamp, blueberry, magic window, hey toaster, antenna"""
# What is said in dev is only the first half of these.
_LONGER = """bedroom, catalog, update, download, online, stopwatch, leftover, yesterday, notice,
    office, happiness, rightly, golden, computerize, computer on, computer lab"""
_DIGITS = "#JSGF V1.0; grammar digits; public <number> = <digits> {digits};"
_FALSE_WAKES = 0.5  # an hour, for each phrase
_SENTENCES, _MOST_WORDS = ("libri", "libri2", "voice2"), 10
_HITS = {True: 0.96, False: 0.94}  # of true sentences, with a language model and without
_TRUE_WEIGHT = 3.0
_MISS_WEIGHTS = ((1, 0.3), (2, 1.0), (None, 1.5), (None, 1.5))  # by the phones that differ
_DRINK = "coffeeDrink"
_SCRAP_STEPS = 40
_TUNES, _TUNES_SEED = 100, 2**20  # far from any seed that training is given
_CLEARLY = 3.0  # nats by which speech leads silence
_Change = Callable[[np.ndarray], np.ndarray]


def tuned(model: Model, sets: Path, orders_grammar: Path | None, false_alarms: float) -> Model:
    """`sets` has the manifests, and `false_alarms` are numbers an hour in other speech."""
    dev = DevSets(model, sets)
    return tune(model, dev.numbers(), dev.trials(orders_grammar), false_alarms, most_steps=10**6)


class DevSets:
    """A set that the folder lacks has no examples."""

    def __init__(self, model: Model, sets: Path) -> None:
        self._model, self._sets, self._acoustics = model, sets, Acoustics(model)
        self._random = np.random.default_rng(0)
        self._clips: dict[str, list[tuple[Utterance, np.ndarray]]] = {}
        self._noises = [samples for _, samples in self._read("noise-train")]
        self._unheard = [x for at, x in enumerate(self._noises) if is_dev_noise(at, x)]
        self.sentences = self._examples("libri-other-dev") + self._examples("libri-mixed-dev")
        self.words = self._examples("words-other-dev")

    def numbers(self) -> list[Example]:
        # As in the test sets, a sentence's "oh" or "hundred" is neither wanted nor an error.
        unclear = set(self._model.lexicon.words) - {*DIGIT_NAMES, "and"}
        # Clear reading alone has too few false numbers to tune on.
        harder = self._examples("libri2-other-dev", every=2) + self._examples("voice2-other-dev")
        examples = [each for each in self.sentences + harder if unclear.isdisjoint(each.words)]
        strings = []
        for name in self._names("digits"):
            examples += (clean := self._examples(name, 3))
            strings += [each for each in clean if len(each.words) > 1]
            examples += self._examples(name, 1, self._in_noise)
            examples += self._examples(name, 1, lambda x: over_a_bad_line(x, self._random))
        examples += self._within_sentences(strings) + self._beside_a_word(strings)
        examples += [each for name in self._names("mixed") for each in self._examples(name, 0.3)]
        examples += self.words[::2]
        examples += [Example(self._acoustics.scores(each), ()) for each in self._unheard]
        tunes = map(self._acoustics.scores, make_sounds(_TUNES, _TUNES_SEED)["music"])
        return examples + [Example(each, (), 3, is_synthetic=True) for each in tunes]

    def trials(self, orders_grammar: Path | None) -> list[Trial]:
        wakes = self._examples("wake-dev", every=2)
        wakes += self._examples("wake-dev", change=self._in_noise, every=5)
        short = _balanced(self.words, 40) + self._examples("commands-digits-dev", every=3)
        short += self._examples("words-other-dev", change=self._in_noise, every=8)
        sentences, few = self.sentences, self.sentences[::8]
        pairs = self._pairs_of_words(few)
        commands, wake_phrases = self._list(_COMMANDS.split()), _WAKE_PHRASES.split(",")
        menu = self._list([*_OTHER_COMMANDS.split(), *wake_phrases[1:], *pairs[::3]])
        replies = short[::3] + wakes[::4]
        digits = compile_grammar(GrammarSource(_DIGITS), self._model.lexicon)
        strings = [
            each
            for name in ("an4-digits-dev", "ocean-digits-dev")
            for change in (np.asarray, self._in_noise)
            for each in self._examples(name, change=change)
        ]
        trials = [
            Trial(commands, _weighed(short, 0.5) + self._amid_speech(short[::6]) + few),
            Trial(menu, replies + self._amid_speech(replies)),
            Trial(digits, strings + self._amid_speech(strings)),
            Trial(
                self._list(wake_phrases),
                _weighed(wakes + sentences, _TRUE_WEIGHT),
                True,
                _FALSE_WAKES * len(wake_phrases),
            ),
            Trial(commands, short[::2] + _weighed(few, 0.2), spots=True),
            Trial(self._list(pairs), _weighed(few, _TRUE_WEIGHT), spots=True),
            Trial(digits, self._amid_speech(strings[::2]), spots=True),
        ]
        unheard = [Example(self._acoustics.scores(each), ()) for each in self._unheard]
        trials += [Trial(menu, unheard, spots) for spots in (False, True)]
        trials += self._distorted(menu) + self._near_misses()
        trials += self._orders(orders_grammar) if orders_grammar else []
        if self._model.language_model is None:  # it would miss whole wake phrases instead
            return trials
        halves, longer = _weighed(short[::2] + wakes[::2], 0.5), self._list(_LONGER.split(","))
        return [*trials, Trial(longer, halves), Trial(longer, halves, True)]

    def _distorted(self, menu: Grammar) -> list[Trial]:
        """Speech so clipped that any words fit it, above all those of a grammar with numbers."""
        clipped = self._examples("libri-other-dev", change=self._clipped, every=8)
        timer = compile_grammar(read_source("timer"), self._model.lexicon)
        pairs = ((menu, clipped), (timer, _weighed(clipped, 3 * _TRUE_WEIGHT)))
        return [Trial(*each, spots) for each in pairs for spots in (False, True)]

    def _clipped(self, samples: np.ndarray) -> np.ndarray:
        """By 25 to 55 dB."""
        gain = 10 ** (self._random.uniform(25, 55) / 20) / max(np.abs(samples).max(), 1e-9)
        return (samples * np.float32(gain)).clip(-1, 1)

    def _near_misses(self) -> list[Trial]:
        """Each short sentence against its own text, and against that with one word changed."""
        names = [f"{corpus}-{kind}-dev" for corpus in _SENTENCES for kind in ("other", "mixed")]
        everything = [each for name in names for each in self._utterances(name)]
        misses, trials = NearMisses(each.words or () for each in everything), []
        short = [x for x in everything if FEWEST_WORDS <= len(x.words or ()) <= _MOST_WORDS]
        for at, (utterance, samples) in enumerate(iter_clips(short)):
            example = Example(self._acoustics.scores(samples), utterance.words or (), _TRUE_WEIGHT)
            own, spots = self._list([" ".join(example.words)]), at % 2 == 0
            hits = _HITS[self._model.language_model is not None]
            trials += [Trial(own, [example], hits=hits), Trial(own, [example], True)]
            if at % 3 == 0:
                trials.append(Trial(own, self._amid_speech([example], at)))
            for phones_off, weight in _MISS_WEIGHTS:
                if words := misses.of(example.words, self._random, phones_off):
                    other = self._list([" ".join(words)])
                    examples = [Example(example.scores, (), weight)]
                    trials += [Trial(other, examples), *[Trial(other, examples, True)] * spots]
        return trials

    def _orders(self, path: Path) -> list[Trial]:
        source = read_source(path)
        grammar = compile_grammar(source, self._model.lexicon)
        clean = self._examples("orders-dev", 2 * _TRUE_WEIGHT)
        noisy = self._examples("orders-dev", 2 * _TRUE_WEIGHT, self._in_noise)
        others = self._amid_speech(_weighed(clean[::4], 1)) + self.sentences[::8]
        trials = [Trial(grammar, clean + noisy + others), Trial(grammar, noisy[::2], True)]
        for drink in sorted({(each.slots or {}).get(_DRINK, "") for each in clean} - {""}):
            lacking = compile_grammar(without_value(source, drink), self._model.lexicon)
            own = [Example(x.scores, (), 2) for x in clean if (x.slots or {}).get(_DRINK) == drink]
            trials += [Trial(lacking, own), Trial(lacking, own[::2], True)]
        return trials

    def _names(self, kind: str) -> list[str]:
        """The dev sets of that kind, but for the sentences and the digits of another language."""
        names = sorted(path.stem for path in self._sets.glob(f"*-{kind}-dev.jsonl"))
        return [name for name in names if name.partition("-")[0] not in ("libri", "arabic")]

    def _read(self, name: str, every: int = 1) -> list[tuple[Utterance, np.ndarray]]:
        if name not in self._clips:
            self._clips[name] = list(iter_clips(self._utterances(name)))
        return self._clips[name][::every]

    def _utterances(self, name: str) -> Sequence[Utterance]:
        path = self._sets / f"{name}.jsonl"
        return read_utterances(path) if path.exists() else []

    def _examples(
        self, name: str, weight: float = 1.0, change: _Change = np.asarray, every: int = 1
    ) -> list[Example]:
        return [
            Example(self._acoustics.scores(change(samples)), each.words or (), weight, each.slots)
            for each, samples in self._read(name, every)
        ]

    def _list(self, phrases: Sequence[str]) -> Grammar:
        source = GrammarSource(phrases=tuple(each.strip() for each in phrases))
        return compile_grammar(source, self._model.lexicon)

    def _in_noise(self, samples: np.ndarray) -> np.ndarray:
        """At 5 to 20 dB. A long noise is chosen more often."""
        if not self._noises:
            return samples
        lengths = np.array([len(each) for each in self._noises], float) ** 1.5
        noise = self._noises[self._random.choice(len(lengths), p=lengths / lengths.sum())]
        noise = noise.take(self._random.integers(len(noise)) + np.arange(len(samples)), mode="wrap")
        ratio = speech_power(samples) / max(speech_power(noise), 1e-9)
        return samples + noise * np.float32(ratio**0.5 * 10 ** (-self._random.uniform(5, 20) / 20))

    def _amid_speech(self, examples: Sequence[Example], first: int = 0) -> list[Example]:
        """With the first words of a sentence before it, or the last ones after it."""
        changed = []
        pairs = zip(examples, self.sentences[first:], strict=False)
        for at, (example, sentence) in enumerate(pairs, first):
            steps = self._random.integers(35, 65)
            parts = [example.scores, sentence.scores[-steps:]]
            parts = parts if at % 2 else [sentence.scores[:steps], example.scores]
            changed.append(example._replace(scores=np.concatenate(parts)))
        return changed

    def _within_sentences(self, examples: Sequence[Example]) -> list[Example]:
        """With other speech right before and after each. Dev has no long number in a sentence."""
        plain = [
            each
            for each in self.sentences
            if self._model.lexicon.words.keys().isdisjoint(each.words)
        ]
        changed = []
        for example, sentence in zip(examples, plain, strict=False):
            around = _without_silence(sentence.scores)
            parts = [
                around[:_SCRAP_STEPS],
                _without_silence(example.scores),
                around[-_SCRAP_STEPS:],
            ]
            changed.append(Example(np.concatenate(parts), (sentence.words[0], *example.words)))
        return changed

    def _beside_a_word(self, examples: Sequence[Example]) -> list[Example]:
        """As in "okay, four two", where it is cheap to hear that word as one more digit."""
        changed, words = [], _balanced(self.words, 8)
        for at, (example, word) in enumerate(zip(examples, words, strict=False)):
            parts = (word, example) if at % 2 else (example, word)
            scores = np.concatenate([_without_silence(each.scores) for each in parts])
            changed.append(Example(scores, (*parts[0].words, *parts[1].words)))
        return changed

    def _pairs_of_words(self, sentences: Sequence[Example]) -> list[str]:
        """Two from each sentence, to be spotted in running speech."""
        pairs = [
            " ".join(each.words[at : at + 2])
            for each in sentences
            for at in (0, len(each.words) // 2)
        ]
        return [each for each in pairs if len(each) >= 9] or [_WAKE_PHRASES.split(",")[0]]


def _without_silence(scores: np.ndarray) -> np.ndarray:
    spoken = np.flatnonzero(scores[:, 1:-1].max(axis=1) > scores[:, 0] + _CLEARLY)
    return scores[max(spoken[0] - 1, 0) : spoken[-1] + 2] if len(spoken) else scores


def _weighed(examples: Sequence[Example], weight: float) -> list[Example]:
    return [each._replace(weight=weight) for each in examples]


def _balanced(examples: Sequence[Example], most: int) -> list[Example]:
    """At most so many of each text, from all over the set."""
    by_text: dict[tuple[str, ...], list[Example]] = {}
    for each in examples:
        by_text.setdefault(tuple(each.words), []).append(each)
    return [each for alike in by_text.values() for each in alike[:: -(-len(alike) // most)]]
