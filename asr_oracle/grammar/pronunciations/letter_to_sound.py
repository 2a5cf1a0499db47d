"""Grapheme-to-phoneme (G2P). tools/train_letter_to_sound.py makes the network and scores it.

Each letter stands for no phone, one or two. The network chooses for each in turn, from the last,
since a word's ending settles its vowels. It sees the letters around and its own latest choices.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import safetensors

from asr_oracle.grammar.pronunciations.dictionary import Pronunciations

LETTERS = " 'abcdefghijklmnopqrstuvwxyz"  # a space is beyond the word
REACH = 6  # letters to each side
HISTORY = 5  # choices
NETWORK_FILE = Path(__file__).with_suffix(".safetensors")
_BEAM = 2
_BATCH = 2048  # words
_LEAST_ODDS = 0.3  # of a second variant, against the first


def coded(words: Sequence[str]) -> np.ndarray:
    """(words, letters, 2 * REACH + 1), from each word's last letter. The longest is the first."""
    table = np.zeros(128, np.uint8)
    table[list(LETTERS.encode())] = np.arange(len(LETTERS))
    text = "".join([word.rjust(len(words[0])) for word in words])
    letters = table[np.frombuffer(text.encode(), np.uint8)].reshape(len(words), -1)
    padded = np.pad(letters[:, ::-1], [(0, 0), (REACH, REACH)])
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * REACH + 1, axis=1)


class Guesser:
    def __init__(self, path: Path) -> None:
        with safetensors.safe_open(path, "numpy") as file:
            self._sounds = [tuple(each.split()) for each in file.metadata()["sounds"].split(",")]

            def matrix(name: str) -> np.ndarray:
                return np.multiply(file.get_tensor(name), file.get_tensor(f"{name}.scales"))

            self._symbols = matrix("symbols")
            self._layers = [(matrix(n).T, file.get_tensor(f"{n}.biases")) for n in "012"]

    def guess(self, words: Sequence[str]) -> dict[str, Pronunciations]:
        """One or two variants for each word, which is spelt in LETTERS."""
        found, words = {}, sorted(words, key=len, reverse=True)
        for start in range(0, len(words), _BATCH):
            batch = words[start : start + _BATCH]
            paths, scores = self._search(coded(batch))
            for word, own, chances in zip(batch, paths.tolist(), scores.tolist(), strict=True):
                likely = (path for path, score in zip(own, chances, strict=True) if score > -np.inf)
                choices = (reversed(path[HISTORY : HISTORY + len(word)]) for path in likely)
                variants = (tuple([p for at in path for p in self._sounds[at]]) for path in choices)
                found[word] = tuple(variant for variant in dict.fromkeys(variants) if variant)
        return found

    def _search(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(words, _BEAM, HISTORY + letters) choices, and their log probabilities, best first."""
        sounds, length = len(self._sounds), windows.shape[1]
        all_paths = np.full((len(windows), _BEAM, HISTORY + length), sounds)  # "no choice yet"
        all_scores = np.full((len(windows), _BEAM), -np.inf, np.float32)
        all_scores[:, 0] = 0
        for at in range(length):
            count = np.count_nonzero(windows[:, at, REACH])  # the words that have letters left
            paths, scores, rows = all_paths[:count], all_scores[:count], np.arange(count)
            word, rank = np.nonzero(scores > -np.inf)
            history = paths[word, rank, at : at + HISTORY] + len(LETTERS)
            totals = np.full((count, _BEAM, sounds), -np.inf, np.float32)
            chances = self._log_probabilities(np.hstack([windows[word, at], history]))
            totals[word, rank] = scores[word, rank, None] + chances
            totals = totals.reshape(count, -1)
            best = np.empty((count, _BEAM), int)
            for place in range(_BEAM):
                best[:, place] = totals.argmax(axis=1)
                scores[:, place] = totals[rows, best[:, place]]
                totals[rows, best[:, place]] = -np.inf
            scores[scores < scores[:, :1] + np.log(_LEAST_ODDS)] = -np.inf
            paths[:] = paths[rows[:, None], best // sounds]
            paths[:, :, HISTORY + at] = best % sounds
        return all_paths, all_scores

    def _log_probabilities(self, symbols: np.ndarray) -> np.ndarray:
        values = self._symbols[symbols].reshape(len(symbols), -1)
        for at, (weights, biases) in enumerate(self._layers):
            values = (np.maximum(values, 0, out=values) if at else values) @ weights
            values += biases
        values -= values.max(axis=1, keepdims=True)
        return values - np.log(np.exp(values).sum(axis=1, keepdims=True))


@cache
def load_guesser(path: Path) -> Guesser:
    return Guesser(path)
