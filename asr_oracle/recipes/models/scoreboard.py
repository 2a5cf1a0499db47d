"""A model of numbers on every set of one split: its errors, false numbers and confidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.decoding.offline import decode_words
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.evaluation.numbers import find_numbers, read_number
from asr_oracle.evaluation.significance import accuracy_interval, paired_test
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recipes.corpus import Sets
from asr_oracle.recipes.figures import markdown_table
from asr_oracle.recognizer import Recognizer
from asr_oracle.training.augment.lines import clipped, through_gsm, through_telephone
from asr_oracle.training.oracles.models import scores_of
from asr_oracle.training.read.clips import ENCODER_RATE, FRAMES_AN_HOUR, Clip, load_clips
from asr_oracle.transcript import Transcript

_POOLED_SETS = ("an4-digits", "fsdd-digits", "commands-digits", "ocean-digits")
_WITH_NUMBERS, _WITHOUT = ("-digits", "-mixed"), ("-other", "noise")
_SURE = 0.9
_PACKET = SAMPLE_RATE // 50
_ORDINALS = ("st", "nd", "rd", "th")
_UNTUNED = DecoderSettings(prior_scale=0.5, word_penalty=10)


def _with_lost_packets(samples: np.ndarray) -> np.ndarray:
    is_kept = np.random.default_rng(len(samples)).random(len(samples) // _PACKET + 1) >= 0.03
    return samples * np.repeat(is_kept, _PACKET)[: len(samples)]


_CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "noise-10dB": lambda samples: add_noise(samples, 10),
    "telephone": through_telephone,
    "mobile": lambda samples: through_gsm(through_telephone(samples)),
    "clipped-12dB": lambda samples: clipped(samples, 12),
    "packet-loss": _with_lost_packets,
}


class _Outcome(NamedTuple):
    clip: Clip
    heard: Transcript

    @property
    def said(self) -> list[str]:
        return numbers_said(self.clip.words or ())

    @property
    def score(self) -> Score:
        return score_words([*"".join(self.said)], [*self.heard.digits])


def _hear(model: Recognizer, clips: list[Clip], change: Callable = np.asarray) -> list[_Outcome]:
    return [_Outcome(clip, model.transcribe(change(clip.audio()), SAMPLE_RATE)) for clip in clips]


def score_model(model: Model, sets: Sets) -> dict[str, Any]:
    """eval's keys for the digit sets pooled, and beside them each set and each bad line."""
    hear = partial(_hear, Recognizer(model))
    outcomes = {
        name: hear(
            [c for c in load_clips(own) if not name.startswith("libri") or is_plain(c.words or ())]
        )
        for name, own in sets.items()
        if name.endswith(_WITH_NUMBERS + _WITHOUT) and not name.startswith("arabic")
    }
    pooled = [each for name in _pooled(sets) for each in outcomes.get(name, ())]
    numbers = {name: own for name, own in outcomes.items() if name.endswith(_WITH_NUMBERS)}
    numbers["pooled"] = pooled
    numbers |= {name: hear([e.clip for e in pooled], how) for name, how in _CONDITIONS.items()}
    others = {name: own for name, own in outcomes.items() if name.endswith(_WITHOUT)}
    others["other"] = [e for name, own in others.items() if name.endswith("-other") for e in own]
    return _accuracy(pooled) | {
        "sets": {name: _accuracy(own) for name, own in numbers.items() if own},
        "false_alarms": {name: _false_alarms(own) for name, own in others.items() if own},
        "confidence": _confidence([each for own in outcomes.values() for each in own]),
    }


def score_oracle(oracle: Model, student: Model, sets: Sets) -> dict[str, Any]:
    """On the digit sets, untuned, and held to the digit words. `lead` is the student's over it."""
    words = {word: oracle.lexicon.words[word] for word in (*DIGIT_NAMES, "oh")}
    lexicon, outcomes = replace(oracle.lexicon, words=words, fillers=()), {}
    for name in _pooled(sets):
        clips = load_clips(sets[name], rate=ENCODER_RATE)
        scores = scores_of(replace(oracle, decoder=_UNTUNED), clips)
        heard = (read_number(decode_words(each, lexicon, _UNTUNED)) for each in scores)
        outcomes[name] = [
            _Outcome(clip, Transcript("", own, 0)) for clip, own in zip(clips, heard, strict=True)
        ]
    pooled = [each for own in outcomes.values() for each in own]
    clips = [each.clip for each in pooled]
    ours, theirs = ([x.score for x in own] for own in (_hear(Recognizer(student), clips), pooled))
    return _accuracy(pooled) | {
        "sets": {name: _accuracy(own) for name, own in outcomes.items()},
        "false_alarms": {},
        "confidence": _confidence(pooled),
        "lead": vars(paired_test(ours, theirs, [c.speaker for c in clips])) if clips else None,
    }


def _pooled(sets: Sets) -> list[str]:
    known = [name for name in _POOLED_SETS if name in sets]
    return known or [name for name in sets if name.endswith("-digits")]


def numbers_said(words: Sequence[str]) -> list[str]:
    """Each number as a listener would write it down: "oh" alone in a sentence is none."""
    words = [
        "" if word.endswith(_ORDINALS) and word not in ("and", "thousand") else word
        for word in words
    ]
    return [
        digits
        for start, end, digits in find_numbers(words)
        if end - start == len(words) or set(words[start:end]) != {"oh"}
    ]


def is_plain(words: Sequence[str]) -> bool:
    """In a novel, "oh", "double" and "a hundred" are as often words as numbers."""
    numbers = (word for start, end, _ in find_numbers(words) for word in words[start:end])
    return {"double", "triple"}.isdisjoint(words) and all(
        word in DIGIT_NAMES or word.endswith(_ORDINALS) for word in numbers
    )


def _accuracy(outcomes: Sequence[_Outcome]) -> dict[str, Any]:
    scores, speakers = [e.score for e in outcomes], [e.clip.speaker for e in outcomes]
    return sum(scores, Score()).as_dict() | {
        "word_accuracy_interval": accuracy_interval(scores, speakers),
        "sentence_accuracy_interval": accuracy_interval(scores, speakers, "sentence"),
    }


def _false_alarms(outcomes: Sequence[_Outcome]) -> dict[str, float]:
    outcomes = [each for each in outcomes if not each.said]
    hours = sum(each.clip.frames for each in outcomes) / FRAMES_AN_HOUR
    lengths = [len(number.digits) for each in outcomes for number in each.heard.numbers]
    return {
        "clips": len(outcomes),
        "hours": hours,
        "with_digits": sum(bool(each.heard.digits) for each in outcomes),
        "numbers_an_hour": len(lengths) / (hours or 1),
        "long_numbers_an_hour": sum(length >= 3 for length in lengths) / (hours or 1),
    }


def _confidence(outcomes: Sequence[_Outcome]) -> dict[str, float]:
    """Of single numbers. A pause may part one, so all those of a clip that is right count too."""
    numbers = [
        (x.confidence >= _SURE, x.digits in each.said or each.heard.digits == "".join(each.said))
        for each in outcomes
        for x in each.heard.numbers
    ]
    return {
        "threshold": _SURE,
        "sure": sum(is_sure for is_sure, _ in numbers),
        "right": sum(is_right for _, is_right in numbers),
        "sure_and_right": sum(map(all, numbers)),
    }


def as_markdown(boards: Mapping[str, Mapping[str, Any]]) -> str:
    """Several models' boards on the same sets, side by side."""

    def errors(own: Mapping[str, Any]) -> str:
        low, high = (100 - each for each in reversed(own["word_accuracy_interval"]))
        digit, string = (100 - (own[f"{each}_accuracy"] or 0) for each in ("word", "sentence"))
        return f"{digit:.1f} ({low:.1f} to {high:.1f}) / {string:.1f}"

    def table(part: str, size: str, form: str, cell: Callable[[Any], str]) -> str:
        rows = [
            [name, format(own[size], form), *(cell(each[part][name]) for each in boards.values())]
            for name, own in next(iter(boards.values()))[part].items()
        ]
        return markdown_table(["set", size.replace("reference_words", "digits"), *boards], rows)

    alarms = "{numbers_an_hour:.1f} / {long_numbers_an_hour:.1f}".format_map
    sure = (
        "{}: {sure_and_right} of the {sure} numbers with a confidence of {threshold} or more are "
        "right."
    )
    parts = [
        "Digit error (its 95% interval) / string error, in per cent:",
        table("sets", "reference_words", "d", errors),
        "False numbers an hour / those of three digits or more:",
        table("false_alarms", "hours", ".2f", alarms),
        "\n".join(sure.format(name, **board["confidence"]) for name, board in boards.items()),
    ]
    return "\n\n".join(part.strip() for part in parts) + "\n"
