"""Train the network that guesses pronunciations, and score it on words that it never saw.

    python tools/train_letter_to_sound.py [--score-only]

It learns from the CMU Pronouncing Dictionary, less one word in twenty, in under four minutes of
one core.
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from asr_oracle.grammar.pronunciations.dictionary import PHONES, Pronunciations, entries, look_up
from asr_oracle.grammar.pronunciations.guessing import guess
from asr_oracle.grammar.pronunciations.letter_to_sound import (
    HISTORY,
    LETTERS,
    NETWORK_FILE,
    REACH,
    coded,
)

EMBEDDING, WIDTH = 16, (448, 256)
BATCH, RATE, DECAY = 1024, 6e-3, 0.15
LEAST_USES = 25  # of a pair of phones for one letter
COUNT = len(PHONES)
SOUNDS = ["", *PHONES, *(f"{first} {second}" for first in PHONES for second in PHONES)]
Group = tuple[np.ndarray, np.ndarray]  # words of one shape: their letter windows and phones


def split() -> tuple[dict[str, Pronunciations], dict[str, Pronunciations]]:
    words = {line.split()[0] for line in entries()}
    parts: tuple[dict[str, Pronunciations], dict[str, Pronunciations]] = ({}, {})
    for word in sorted(filter(frozenset(LETTERS).issuperset, words)):
        parts[zlib.crc32(word.encode()) % 20 == 0][word] = look_up(word)
    return parts


def grouped(words: dict[str, Pronunciations]) -> list[Group]:
    shapes = defaultdict(list)
    for word, ways in words.items():
        for way in ways:
            if len(way) <= len(word) + 2:  # not initials
                shapes[len(word), len(way)].append((word, [PHONES.index(p) for p in way[::-1]]))
    return [
        (coded([word for word, _ in pairs]), np.array([phones for _, phones in pairs]))
        for pairs in shapes.values()
    ]


def aligned(group: Group, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The windows of the words that fit, and the likeliest of SOUNDS for each of their letters."""
    windows, phones = group
    (count, length, _), rows = windows.shape, np.arange(len(phones))
    # The sound that ends at each phone, if the letter takes none, one or two.
    sounds = np.zeros((3, count, phones.shape[1] + 1), int)
    sounds[1, :, 1:] = 1 + phones
    sounds[2, :, 2:] = 1 + COUNT + phones[:, 1:] * COUNT + phones[:, :-1]
    best = np.full(sounds.shape[1:], -np.inf)
    best[:, 0], moves = 0, []
    for at in range(length):
        ways = np.full(sounds.shape, -np.inf)
        for taken in range(3):
            ways[taken, :, taken:] = best[:, : best.shape[1] - taken]
        ways += scores[windows[:, at, REACH, None], sounds]
        best = ways.max(axis=0).round(6)  # so that ties, as in "ll", always fall the same way
        moves.append(ways.round(4).argmax(axis=0))
    labels, place = np.empty((count, length), int), np.full(count, phones.shape[1])
    for at in reversed(range(length)):
        taken = moves[at][rows, place]
        labels[:, at], place = sounds[taken, rows, place], np.maximum(place - taken, 0)
    fits = best[:, -1] > -np.inf
    return windows[fits], labels[fits]


def examples(groups: list[Group]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Viterbi training, from the words that have a phone for each letter."""
    counts = np.full((len(LETTERS), len(SOUNDS)), 0.1)
    for windows, phones in groups:
        if windows.shape[1] == phones.shape[1]:
            np.add.at(counts, (windows[:, :, REACH], 1 + phones), 1)
    counts[:, 0] = counts.sum(axis=1) / 10
    for _ in range(5):
        scores = np.log(counts / counts.sum(axis=1, keepdims=True))
        pairs, counts = [aligned(group, scores) for group in groups], np.full_like(counts, 0.1)
        for windows, labels in pairs:
            np.add.at(counts, (windows[:, :, REACH], labels), 1)
    is_kept = (counts.sum(axis=0) >= LEAST_USES) | (np.arange(len(SOUNDS)) <= COUNT)
    inputs, targets = [], []
    for windows, labels in pairs:
        usual = is_kept[labels].all(axis=1)
        own = (np.cumsum(is_kept) - 1)[labels[usual]]
        earlier = np.pad(own, [(0, 0), (HISTORY, 0)], constant_values=is_kept.sum())[:, :-1]
        history = np.lib.stride_tricks.sliding_window_view(earlier, HISTORY, axis=1)
        symbols = np.dstack([windows[usual], history + len(LETTERS)])
        inputs.append(symbols.reshape(-1, symbols.shape[2]))
        targets.append(own.ravel())
    return np.vstack(inputs), np.hstack(targets), [SOUNDS[at] for at in np.flatnonzero(is_kept)]


def batches(count: int, epochs: int) -> Iterator[torch.Tensor]:
    for _ in range(epochs):
        yield from torch.randperm(count)[: count - count % BATCH].split(BATCH)


def train(words: dict[str, Pronunciations], epochs: int, path: Path) -> None:
    inputs, targets, sounds = examples(grouped(words))
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = torch.nn.Sequential(
        torch.nn.Embedding(len(LETTERS) + len(sounds) + 1, EMBEDDING),
        torch.nn.Flatten(),
        torch.nn.Linear(inputs.shape[1] * EMBEDDING, WIDTH[0]),
        torch.nn.ReLU(),
        torch.nn.Linear(*WIDTH),
        torch.nn.ReLU(),
        torch.nn.Linear(WIDTH[1], len(sounds)),
    )
    optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, RATE, len(inputs) // BATCH * epochs, pct_start=0.03, anneal_strategy="linear"
    )
    symbols, wanted = torch.from_numpy(inputs), torch.from_numpy(targets)
    is_quick = torch.cpu._is_avx512_bf16_supported()
    for batch in batches(len(inputs), epochs):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_quick):
            loss = torch.nn.functional.cross_entropy(network(symbols[batch]), wanted[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    tensors = {}
    for name, layer in zip(("symbols", *"012"), network[::2], strict=True):
        weights = layer.weight.detach().numpy()
        scales = np.abs(weights).max(axis=1, keepdims=True) / 127 + 1e-12
        tensors |= {name: np.round(weights / scales).astype(np.int8), f"{name}.scales": scales}
        if name != "symbols":
            tensors[f"{name}.biases"] = layer.bias.detach().numpy()
    safetensors.numpy.save_file(tensors, path, {"sounds": ",".join(sounds)})


def distance(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    row = list(range(len(second) + 1))
    for phone in first:
        above, row = row, [row[0] + 1]
        for at, other in enumerate(second):
            row.append(min(row[-1] + 1, above[at + 1] + 1, above[at] + (phone != other)))
    return row[-1]


def score(words: dict[str, Pronunciations], path: Path) -> None:
    """Against the nearest of a word's ways in the dictionary."""
    guesses = guess(words, lambda word: () if word in words else look_up(word), path)
    for name, most in (("the first guess", 1), ("the better of its guesses", 2)):
        nearest = [
            min((distance(own, way), len(way)) for way in ways for own in guesses[word][:most])
            for word, ways in words.items()
        ]
        errors, phones = np.array(nearest).T
        print(f"{name}: word error {(errors > 0).mean():.1%}", end=", ")
        print(f"phone error {errors.sum() / phones.sum():.1%}")
    print(f"{len(words):,} words, {np.mean([*map(len, guesses.values())]):.2f} guesses for each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--score-only", action="store_true")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--out", type=Path, default=NETWORK_FILE)
    options = parser.parse_args()
    seen, unseen = split()
    if not options.score_only:
        train(seen, options.epochs, options.out)
    score(unseen, options.out)


if __name__ == "__main__":
    main()
