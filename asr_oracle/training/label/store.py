"""The label store: a folder of shards, each of clips and their target vectors, and an index.

A clip is kept as its samples, from which scenes are made; or, where the OTN is to hear no copies,
as its features, which are a third of the size.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.features import FRAME_SAMPLES, HOP_MS, HOP_SAMPLES
from asr_oracle.files.arrays import open_arrays, read_arrays, write_arrays
from asr_oracle.files.records import DamagedFileError, read_record, write_record
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.upgrade import upgraded_settings
from asr_oracle.training.blank import blank_model
from asr_oracle.training.label.experts import credits_of
from asr_oracle.training.read.clips import Clip
from asr_oracle.training.read.transcribed import Problems

INDEX_NAME, STUDENT_NAME, SKIPPED_NAME = "labels.json", "student.safetensors", "skipped.txt"
SHARD_NAME = re.compile(r"shard-\d+-\d+\.safetensors")
_REMEDY = "run the same `label` command again to mend the store"
_FULL_SCALE = 32767
_BY_STEP = ("targets", "units", "labels", "cues")


@dataclass(frozen=True)
class Shard:
    name: str
    source: str  # a digest of the audio, the oracle and the settings that made it
    frames: int
    held_out: int  # its first so many clips may validate a student


@dataclass(frozen=True, eq=False)
class LabelStore:
    folder: Path
    student: Model  # blank, but for what it inherits
    oracles: list[dict[str, Any]]
    shards: list[Shard]
    copies: float  # how often an epoch plays the pool in scenes; 0 for the pool as it is
    skipped: int

    @property
    def frames(self) -> int:
        return sum(shard.frames for shard in self.shards)

    @property
    def summary(self) -> str:
        audio = f"{self.frames * HOP_MS / 60_000:,.1f} minutes of audio, {self.frames:,} frames"
        copies = f"{self.copies:.3g} augmented {'copy' if self.copies == 1 else 'copies'}"
        return f"{audio}; {copies} an epoch" if self.copies else audio

    def report_skipped(self, problems: Problems) -> None:
        for line in (self.folder / SKIPPED_NAME).read_bytes().splitlines() if self.skipped else ():
            problems.failed(line.decode())

    def write_index(self) -> None:
        write_model(self.student, self.folder / STUDENT_NAME)
        index = {key: getattr(self, key) for key in ("oracles", "copies", "skipped")}
        write_record(self.folder / INDEX_NAME, index | {"shards": list(map(asdict, self.shards))})

    def lengths(self, shard: Shard) -> np.ndarray:
        """The frames of each of a shard's clips."""
        with open_arrays(self.folder / shard.name, _REMEDY) as (file, header):
            if header["source"] != shard.source:
                raise ValueError
            return file.get_tensor("lengths").astype(np.int64)

    def read(self, shard: Shard, first: int = 0, end: int | None = None) -> list[Clip]:
        """Some of a shard's clips. Only they come into memory."""
        lengths, step = self.lengths(shard), self.student.network.step
        parts: dict[str, list[np.ndarray]] = {}
        with open_arrays(self.folder / shard.name, _REMEDY) as (file, header):
            for name in set(file.keys()) - {"lengths"}:
                sizes = lengths if name in ("samples", "features") else -(-lengths // step)
                start, ends = int(sizes[:first].sum()), sizes[first:end].cumsum().tolist()
                parts[name] = np.split(file.get_slice(name)[start : start + ends[-1]], ends[:-1])
        rows = (dict(zip(parts, own, strict=True)) for own in zip(*parts.values(), strict=True))
        known = header.get("clips", [{}] * len(lengths))[first:end]
        return [_clip(step, **row, **own) for row, own in zip(rows, known, strict=True)]


def _clip(step: int, samples: Any = None, features: Any = None, **known: Any) -> Clip:
    if samples is not None:  # the last frame reaches beyond its hop, into a mirror
        hops = (samples.ravel() / np.float32(_FULL_SCALE)).astype(np.float16)
        samples = np.concatenate([hops, hops[: HOP_SAMPLES - FRAME_SAMPLES - 1 : -1]])
    if "words" in known:
        known |= {"words": tuple(known["words"]), "spans": np.int32(known["spans"]).reshape(-1, 2)}
    return Clip(samples, step=step, stored=features, **known)


def write_shard(path: Path, clips: Sequence[Clip], samples: bool, header: dict[str, Any]) -> None:
    def sound(clip: Clip) -> np.ndarray:
        if not samples:
            return clip.features.astype(np.float16)
        hops = clip.audio()[: HOP_SAMPLES * clip.frames].reshape(-1, HOP_SAMPLES)
        return np.rint(hops.clip(-1, 1) * _FULL_SCALE).astype(np.int16)

    def known(clip: Clip) -> dict[str, Any]:
        own = {name: getattr(clip, name) for name in ("speaker", "source", "is_decoded")}
        return (
            own if clip.spans is None else own | {"words": clip.words, "spans": clip.spans.tolist()}
        )

    parts = {"samples" if samples else "features": list(map(sound, clips))}
    parts |= {name: [getattr(clip, name) for clip in clips] for name in _BY_STEP}
    arrays = {
        name: np.concatenate(own) for name, own in parts.items() if own and own[0] is not None
    }
    arrays["lengths"] = np.array([clip.frames for clip in clips], np.int32)
    write_arrays(path, arrays, header | {"clips": list(map(known, clips))})


def verify_shard(path: Path) -> dict[str, Any]:
    """Reads all of it, and gives its header."""
    arrays, header = read_arrays(path, _REMEDY)
    if header["version"] == 1:
        content = b"".join(arrays[name].data for name in ("lengths", "features", "targets"))
        if zlib.crc32(content) != header["crc32"]:
            raise DamagedFileError(f"{path}: cut or damaged; {_REMEDY}")
    return header


def open_store(folder: Path) -> LabelStore:
    if not (path := folder / INDEX_NAME).is_file():
        if any(folder.glob("shard-*.safetensors")):
            raise AsrOracleError(f"{folder}: labelling is not finished; run `label` again")
        raise AsrOracleError(f"{folder}: not a label store (no {INDEX_NAME}); `label` makes one")
    index = read_record(path, ("shards", "copies", "skipped"), _REMEDY)
    try:
        shards = [Shard(**shard) for shard in index["shards"]]
        if not shards or not all(SHARD_NAME.fullmatch(shard.name) for shard in shards):
            raise ValueError("a bad list of shards")
        if index["version"] == 1:  # its augmented copies are among its clips
            student, oracles = _student_of_version_1(**index["teaching"])
            return LabelStore(folder, student, oracles, shards, 0, index["skipped"])
        student = read_model(folder / STUDENT_NAME)
        return LabelStore(
            folder, student, index["oracles"], shards, index["copies"], index["skipped"]
        )
    except (AsrOracleError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AsrOracleError(f"{folder}: damaged ({error}); {_REMEDY}") from error


def _student_of_version_1(
    oracles: list[Any], lexicon: Any, step: int, log_priors: Any, decoder: Any
) -> tuple[Model, list[Any]]:
    words = {word: tuple(map(tuple, ways)) for word, ways in lexicon["words"].items()}
    blank = blank_model(Lexicon(lexicon["phones"], words, tuple(lexicon["fillers"])), step)
    priors = blank.log_priors + np.float32(log_priors or 0)
    card = credits_of(each.get("card", {}) for each in oracles)
    settings = upgraded_settings(decoder or {})
    return replace(blank, log_priors=priors, decoder=settings, card=card), oracles
