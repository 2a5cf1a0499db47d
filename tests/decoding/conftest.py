"""A language of tones, whose recognizer needs no training: each phone is one pitch."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

from asr_oracle.features import FEATURES, compute_features
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network
from asr_oracle.model.ngrams import END, START, NGrams, Order, keys_of
from asr_oracle.model.prefix_tree import compile_language_model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recognizer import Recognizer

VOCABULARY = """zero oh one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy
    eighty ninety hundred thousand and double triple"""
ONSETS, ENDINGS, OTHER_PHONES = "abcdef", "ghijkl", "xy"
PITCHES = dict(zip(ONSETS + ENDINGS + OTHER_PHONES, np.linspace(20, 58, 14) ** 2, strict=True))
SETTINGS = DecoderSettings(
    word_penalty=12,
    filler_penalty=14,
    switch_penalty=6,
    commit_lead=20,
    match_garbage_penalty=4,
    match_fit_scale=3,
    match_bias=7,  # the words are too short for the default
    spotting_bias=9,
)


class Tones:
    """In a text, _ is 0.2 s of silence, * is other speech, and a|b is between two words."""

    def __init__(self, vocabulary=VOCABULARY, fillers=True):
        spellings = zip(vocabulary.split(), product(ONSETS, ENDINGS), strict=False)
        self.lexicon = Lexicon(
            dict.fromkeys(["sil", *PITCHES], 1),
            {word: (phones,) for word, phones in spellings},
            tuple(PITCHES) if fillers else (),
        )
        means = np.array(
            [
                compute_features(self._sound(["a", phone, phone], 8000))[16]
                for phone in self.lexicon.phones
            ]
        )
        means[:, 0] = means[:, 13:] = 0  # only the shape of the spectrum counts
        sharpness = 20 / min(np.sum((a - b) ** 2) for a, b in permutations(means, 2))
        weights, biases = sharpness * means, -sharpness * (means**2).sum(axis=1) / 2
        layer = Layer(weights[:, None].astype("f"), biases.astype("f"), (0,), "linear")
        network = Network((layer,), np.zeros(FEATURES, "f"), np.ones(FEATURES, "f"), step=2)
        self.model = Model(network, np.zeros(len(means), "f"), self.lexicon, SETTINGS)
        self.recognizer = Recognizer(self.model)

    def phones(self, word):
        special = {"_": ("sil", "sil"), "*": ("x", "y", "x")}
        return special.get(word) or self.lexicon.words[word][0]

    def audio(self, text, rate=8000):
        return self._sound([phone for word in text.split() for phone in self.phones(word)], rate)

    def scores(self, text, seed=0, noise=0.1):
        """Five steps for each phone, as the audio has."""
        rows = [np.zeros((0, len(self.lexicon.units)))]
        for word in text.split():
            clear = [
                np.eye(len(self.lexicon.units))[self.lexicon.units_of(self.phones(each))]
                for each in word.split("|")
            ]
            mixed = np.max([each * (10 - 0.5 * rank) for rank, each in enumerate(clear)], axis=0)
            rows.append(np.repeat(mixed, 5, axis=0))
        scores = np.concatenate(rows)
        return (scores + np.random.default_rng(seed).normal(0, noise, scores.shape)).astype("f")

    @staticmethod
    def _sound(phones, rate):
        pitch = np.repeat([PITCHES.get(phone, 0.0) for phone in phones], rate // 10)
        tone = 0.3 * (pitch > 0) * np.sin(2 * np.pi * np.cumsum(pitch) / rate)
        return (tone + np.random.default_rng(0).normal(0, 0.003, len(tone))).astype("f")


@pytest.fixture(scope="session")
def tones():
    return Tones()


@pytest.fixture(scope="session")
def tones_of():
    """Makes the language for another vocabulary."""
    return Tones


@pytest.fixture(scope="session")
def house():
    return Tones("turn on off the light fan call agent code one two three")


def ngrams_of(costs):
    """From the nats of each n-gram, such as "go to", and perhaps those of backing off from it."""
    words = [START, END, *(each for each in costs if " " not in each and each not in (START, END))]
    orders = []
    for length in (1, 2, 3):
        own = {x: np.append(costs[x], 0) for x in costs if len(x.split()) == length}
        columns = np.array([[words.index(word) for word in x.split()] for x in own], int)
        logs = -np.array([each[:2] for each in own.values()], float).reshape(-1, 2)
        orders.append(Order.of(keys_of(columns.reshape(-1, length).T), *logs.T))
    return NGrams(words, orders)


@pytest.fixture(scope="session")
def ngrams():
    return ngrams_of


@pytest.fixture(scope="session")
def talk():
    """With a language model, in which "to" sounds like "two", and "for" like "four"."""
    tones = Tones()
    own = tones.lexicon.words
    others = {"go": "xg", "room": "yh", "town": "xi", "men": "yj"}
    ways = own | {word: (tuple(way),) for word, way in others.items()}
    ways |= {"to": own["two"], "for": own["four"]}
    costs = dict.fromkeys(own, 8) | dict.fromkeys(others, 4) | {START: 99, END: 1}
    costs |= {"to": 3.5, "for": 4, "two": 6.5, "four": 7, "and": 3.5, "hundred": 6.5}
    costs |= {"room two": 0.5, "room four": 0.5, "two men": 0.25, "to town": 1, "go to": 3.5}
    costs |= {"four two": 1, "and four": 2}
    costs |= {"men go": 3, "men go four": 0.5, f"to {END}": 9}
    model = compile_language_model(ngrams_of(costs), ways, tones.lexicon)
    changes = {"garbage_penalty": 3, "filler_penalty": 0, "switch_penalty": 22, "word_penalty": 8}
    settings = replace(SETTINGS, **changes, opening_penalty=6, beam=40)
    tones.model = replace(tones.model, decoder=settings, language_model=model)
    tones.recognizer = Recognizer(tones.model)
    tones.lexicon = replace(tones.lexicon, words=ways)  # to speak with
    return tones
