"""Fitting an oracle to a student: the same units in the same order, at the student's steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.features import HOP_MS
from asr_oracle.model.lexicon import SILENCE, Lexicon
from asr_oracle.training.align.lexicons import Pronunciations
from asr_oracle.training.oracles.protocol import (
    ClipOracle,
    Oracle,
    check_oracle,
    checked_targets,
    name_of,
)
from asr_oracle.training.read.clips import Clip, in_batches

_AT_ONCE = 256  # clips
_SMALLEST_HALF_EXPONENT = (127 - 14) << 23  # the bits of 2**-14, below which float16 is subnormal


def targets_for(
    oracle: Oracle, clips: Sequence[Clip], units: Sequence[str] = (), cues: int = 0
) -> Iterator[np.ndarray]:
    """For each clip, (steps, units + cues). By default the units are the oracle's own."""
    columns = check_units(oracle, units or oracle.units)
    columns += range(len(columns), len(columns) + cues)
    for some in in_batches(clips, _AT_ONCE):
        if isinstance(oracle, ClipOracle):
            outputs = oracle.outputs(some)
        else:
            outputs = [
                checked_targets(oracle, clip.audio(int(oracle.sample_rate))) for clip in some
            ]
        for clip, own in zip(some, outputs, strict=True):
            yield _resampled(own[:, columns], oracle.hop_ms, clip.steps, clip.step * HOP_MS)


def _resampled(targets: np.ndarray, hop_ms: float, rows: int, to_hop_ms: float) -> np.ndarray:
    """(frames, units) at one hop -> (rows, units) at another, by linear interpolation."""
    if len(targets) == 0:  # shorter than the oracle's window, so it has no opinion
        return np.full((rows, targets.shape[1]), 1 / targets.shape[1], np.float32)
    at = np.minimum(np.arange(rows) * (to_hop_ms / hop_ms), len(targets) - 1)
    before = at.astype(np.intp)
    share = (at - before).astype(np.float32)[:, None]
    if not share.any():
        return targets[before]
    return (1 - share) * targets[before] + share * targets[np.minimum(before + 1, len(targets) - 1)]


def check_units(oracle: Oracle, wanted: Sequence[str], whose: str = "the student") -> list[int]:
    """The oracle's column for each wanted unit. Only the order of the two lists may differ."""
    check_oracle(oracle)
    column_of = {unit: column for column, unit in enumerate(oracle.units)}
    if column_of.keys() == set(wanted):
        return [column_of[unit] for unit in wanted]
    missing = [unit for unit in wanted if unit not in column_of]
    extra = sorted(column_of.keys() - set(wanted), key=column_of.__getitem__)
    reasons = [f"lacks {_some(missing)}"] if missing else []
    reasons += [f"has {_some(extra)}, unknown to {whose}"] if extra else []
    raise AsrOracleError(
        f"{name_of(oracle)}: its {len(column_of)} units do not fit the {len(wanted)} of {whose}: "
        f"it {' and '.join(reasons)}; use models that were trained with the same lexicon"
    )


def lexicon_of(oracle: Oracle, pronunciations: Pronunciations | None = None) -> Lexicon:
    """The lexicon of a student of this oracle.

    An oracle that was made from a model has one. Otherwise the units name phones and their
    states, and `pronunciations` spells words with them; without it, each phone is a whole word.
    """
    check_oracle(oracle)
    own = getattr(oracle, "lexicon", None)
    if not isinstance(own, Lexicon):
        phones = _phones_of(oracle)
        own = Lexicon(phones, {phone: ((phone,),) for phone in phones if phone != SILENCE})
    pronunciations = pronunciations or own.words
    if not pronunciations:
        raise AsrOracleError(f"{name_of(oracle)}: it has no unit but silence")
    for word, ways in pronunciations.items():
        if unknown := [phone for way in ways for phone in way if phone not in own.phones]:
            raise AsrOracleError(
                f'{name_of(oracle)}: it has no unit for the phone "{unknown[0]}" of "{word}"'
            )
    return replace(own, words=dict(pronunciations))


def _phones_of(oracle: Oracle) -> dict[str, int]:
    """Each phone's number of states, silence first."""
    states: dict[str, list[int]] = defaultdict(list)
    for unit in oracle.units:
        phone, _, state = unit.rpartition(".")
        if phone.split() != [phone] or not state.isdecimal() or state != str(int(state)):
            raise AsrOracleError(
                f'{name_of(oracle)}: the unit "{unit}" must be named for a word or phone and its '
                'state, as in "seven.0"'
            )
        states[phone].append(int(state))
    if SILENCE not in states:
        raise AsrOracleError(f'{name_of(oracle)}: it needs a unit for silence, "{SILENCE}.0"')
    for phone, numbers in states.items():
        if sorted(numbers) != list(range(len(numbers))):
            raise AsrOracleError(
                f'{name_of(oracle)}: the states of "{phone}" must count from 0 without a gap'
            )
    return {phone: len(states[phone]) for phone in sorted(states, key=lambda p: p != SILENCE)}


def _some(units: Sequence[str], most: int = 3) -> str:
    named = ", ".join(f'"{unit}"' for unit in units[:most])
    return named if len(units) <= most else f"{named} and {len(units) - most} more"


def to_float16(targets: np.ndarray) -> np.ndarray:
    """As `astype`, for values from 0 to 1.

    NumPy signals an underflow for each tiny value, which takes longer than the oracle does. Here,
    adding a number 2**13 times as large makes float32's own rounding drop the surplus bits.
    """
    targets = np.abs(targets, dtype=np.float32)  # -0.0 has the sign bit
    exponents = np.maximum(targets.view(np.int32) & 0x7F800000, _SMALLEST_HALF_EXPONENT)
    large = exponents + (13 << 23)
    targets += large.view(np.float32)
    bits = targets.view(np.int32) - large
    bits += (exponents - _SMALLEST_HALF_EXPONENT) >> 13
    return bits.astype(np.uint16).view(np.float16)
