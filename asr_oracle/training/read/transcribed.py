"""Transcribed audio for `train` and `distill`: reading it, checking it, and choosing dev."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

import numpy as np

from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.features import HOP_MS
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.training import processes
from asr_oracle.training.read.clips import Clip, name_of

LONGEST_CLIP = 120  # seconds; aligning takes memory for each frame times each word
_SILENT = 1e-4  # of full scale, peak to peak: three steps of 16-bit audio
_DEV_SHARE = 0.12
_FEWEST_SPEAKERS = 3  # to spare one of
_WARNINGS_SHOWN = 20


class Problems(list[str]):
    """The clips that were skipped or doubted. The first few are also warnings."""

    failures = 0  # inputs that could not be read

    def failed(self, problem: object) -> None:
        self.failures += 1
        self.doubted(f"{problem}; skipped")

    def doubted(self, problem: str) -> None:
        self.append(problem)
        if len(self) <= _WARNINGS_SHOWN and processes.rank() == 0:
            warn(problem)


def read_transcribed(sources: Sequence[Path | Utterance], problems: Problems) -> list[Utterance]:
    found = [source for source in sources if isinstance(source, Utterance)]
    for source in (each for each in sources if isinstance(each, Path)):
        listed = read_utterances(source, words_from_folders=True, on_error=problems.failed)
        if all(each.words is None for each in listed):
            raise AsrOracleError(
                f"{source}: has no transcripts; give a manifest with a text column, or a folder "
                "that has one folder for each word"
            )
        for each in listed:
            if each.words is None:
                problems.failed(f"{name_of(each)}: has no transcript")
        found += [each for each in listed if each.words is not None]
    return found


def shortest_units(words: Iterable[str], lexicon: Lexicon) -> list[int]:
    ways = (min(map(lexicon.units_of, lexicon.words[word]), key=len) for word in words)
    return [unit for way in ways for unit in way]


def fault_of(clip: Clip, lexicon: Lexicon, is_dev: bool) -> str | None:
    words, seconds = clip.words or (), clip.frames * HOP_MS / 1000
    if unknown := [word for word in words if word not in lexicon.words]:
        # To a model with units for other speech, that is what such a word is.
        return None if is_dev and lexicon.fillers else f'"{unknown[0]}" is not in the lexicon'
    if clip.frames < max(len(shortest_units(words, lexicon)), 1):
        return f'too short for "{" ".join(words)}" ({seconds:.2f} s)'
    if words and np.ptp(clip.audio()) < _SILENT:
        return "silent"
    if words and seconds > LONGEST_CLIP:
        return f"longer than {LONGEST_CLIP} s; cut it, with an offset and a duration for each part"
    return None


def hold_out(
    clips: Sequence[Clip],
    words: Container[str],
    seed: int,
    say: Callable[[str], None],
    by_speaker: bool = True,
) -> tuple[list[Clip], list[Clip]]:
    """Train and dev: whole speakers if there are enough. Each of `words` stays in train."""
    speakers = {clip.speaker for clip in clips if clip.words}
    by_speaker &= None not in speakers and len(speakers) >= _FEWEST_SPEAKERS
    groups: dict[object, list[Clip]] = {}
    for index, clip in enumerate(clips):
        if clip.words:
            groups.setdefault(clip.speaker if by_speaker else index, []).append(clip)
    left, keys, taken = _word_counts(clips, words), list(groups), list[object]()
    least = {word: (times + 2) // 3 for word, times in left.items()}
    for at in np.random.default_rng(seed).permutation(len(keys)):
        own = _word_counts(groups[keys[at]], words)
        spared = all(left[word] - times >= least[word] for word, times in own.items())
        if spared and len(taken) < max(1, round(_DEV_SHARE * len(keys))):
            taken.append(keys[at])
            left -= own
    if by_speaker and not taken:
        return hold_out(clips, words, seed, say, by_speaker=False)
    dev = dict.fromkeys(clip for key in taken for clip in groups[key])
    if by_speaker:
        names = ", ".join(sorted(map(str, taken))[:8]) + ", ..." * (len(taken) > 8)
        say(f"No --dev: holding out {len(taken)} of {len(keys)} speakers ({names}).")
    elif not dev:
        say("No --dev, and no clip to spare: the last epoch will be kept, and nothing tuned.")
    else:
        say(
            f"No --dev, and too few speakers are named: holding out {len(dev)} of {len(keys)} "
            "clips, which may flatter the model."
        )
    return [clip for clip in clips if clip not in dev], list(dev)


def _word_counts(clips: Sequence[Clip], words: Container[str]) -> Counter[str]:
    return Counter(word for clip in clips for word in clip.words or () if word in words)


def warn_of_shared_speakers(train: Iterable[Utterance | Clip], dev: Iterable[Clip]) -> None:
    named = {each.speaker for each in dev if each.speaker}
    if shared := named and sorted(named.intersection(each.speaker for each in train)):
        who = f'speaker "{shared[0]}"' + f" and {len(shared) - 1} more" * (len(shared) > 1)
        message = f"{who}: in both train and dev, so dev will flatter the model"
        warn(message)
