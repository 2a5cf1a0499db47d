"""Experts label their pools into a label store, a few minutes of audio at a time."""

import itertools
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.features import HOP_MS, SAMPLE_RATE
from asr_oracle.files.arrays import digest, open_arrays
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.records import DamagedFileError, read_record
from asr_oracle.training import processes
from asr_oracle.training.label import store
from asr_oracle.training.label.experts import Expert, blank_student, describe
from asr_oracle.training.label.labeller import Labeller
from asr_oracle.training.label.store import INDEX_NAME, SHARD_NAME, SKIPPED_NAME, LabelStore, Shard
from asr_oracle.training.read.clips import Clip, frames_in
from asr_oracle.training.read.pools import OnError, glance_at, pool_clips, pool_utterances

_MOST_COPIES = 24
_LONGEST_SHARD = 1.5  # times its usual length
_HELD_OUT_EVERY = 16  # pieces
_NAMES = (INDEX_NAME, store.STUDENT_NAME, SKIPPED_NAME)
_OWN_FILE = re.compile(rf"(\.\d+\.partial\.)?({'|'.join([SHARD_NAME.pattern, *_NAMES])})")
_BAR = "{l_bar}{bar}| {n:.0f}/{total:.0f} min of audio [{elapsed}<{remaining}]"


@dataclass(frozen=True)
class _Job:
    """The utterances that one process labels in one go. Its shards are kept or remade together."""

    expert: Expert
    utterances: Sequence[Utterance | Clip]
    seconds: float
    source: str


def usual_copies(frames: int, epoch_frames: int) -> int:
    """Augmented copies bring a small epoch up to about so many frames."""
    return min(-(-epoch_frames // max(frames, 1)), _MOST_COPIES)


def label_pools(
    experts: Sequence[Expert],
    folder: Path,
    copies: float | None = None,
    labeller: Labeller | None = None,
    epoch_frames: int = 500_000,
    shard_seconds: float = 300,
) -> LabelStore:
    """Writes a label store, or finishes one. Shards that are sound and up to date are kept."""
    labeller = labeller or Labeller(blank_student([expert.oracle for expert in experts]))
    student, oracles = labeller.student, [describe(expert.oracle) for expert in experts]
    layout = (student.lexicon.units, student.network.step, student.network.cues, copies == 0)
    _refuse_foreign_folder(folder)

    def jobs(on_error: OnError = lambda _: None) -> Iterator[_Job]:
        for expert, record in zip(experts, oracles, strict=True):
            utterances = pool_utterances(expert.pool, on_error)
            how: tuple[Any, ...] = (record["digest"], layout)
            own = getattr(expert.oracle, "lexicon", None)
            if not own or own.words != student.lexicon.words:  # which its paths go through
                how += (student.lexicon.words,)
            yield from _jobs(expert, utterances, how, shard_seconds)

    skipped: list[object] = []
    planned = [(job.source, job.seconds) for job in jobs(skipped.append)]
    if processes.from_first(digest(planned)) != digest(planned):
        raise AsrOracleError("the machines do not see the same pool and oracle; share one copy")
    rank, count, notices = processes.rank(), processes.count(), set()
    minutes = sum(seconds for _, seconds in planned[rank::count]) / 60
    with progress(total=minutes + 1e-6, description="labelling", bar_format=_BAR) as bar:
        for number, job in itertools.islice(enumerate(jobs()), rank, None, count):
            if planned[number : number + 1] != [(job.source, job.seconds)]:
                raise AsrOracleError("the pool changed while it was being labelled; run again")
            if (fault := _fault(folder, number, job.source)) is not None:
                if fault and fault not in notices:
                    warn(fault)
                notices.add(fault)
                (folder / INDEX_NAME).unlink(missing_ok=True)
                _label(job, folder, number, labeller, copies != 0, shard_seconds)
            bar.update(job.seconds / 60)
    processes.wait_for_all()
    shards, current = [], set()
    for number, (source, _) in enumerate(planned):
        if not (headers := _finished_headers(folder, number, source)):
            raise AsrOracleError(f"{folder}: a shard is missing; all machines must share it")
        for name, header in headers.items():
            current.add(name)
            skipped += header["skipped"]
            shards += [Shard(name, source, header["frames"], header["held_out"])]
    if not (shards := [shard for shard in shards if shard.frames]):
        raise AsrOracleError(": ".join(["the pool has no usable audio", *map(str, skipped[:1])]))
    if copies is None:
        copies = usual_copies(sum(shard.frames for shard in shards), epoch_frames)
    oracles = list({each["digest"] + each["name"]: each for each in oracles}.values())
    labelled = LabelStore(folder, student, oracles, shards, copies, len(skipped))
    processes.wait_for_all()
    if rank == 0:
        remove_store(folder, but=current)
        if skipped:
            write_lines(folder / SKIPPED_NAME, skipped)
        labelled.write_index()  # last, so a store that has one is whole
    processes.wait_for_all()
    return labelled


def remove_store(folder: Path, but: Container[str] = ()) -> None:
    """Its own files alone."""
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in but:
            path.unlink()


def write_lines(path: Path, messages: Sequence[object]) -> None:
    """One line for each message, whatever is in the file names that it quotes."""
    lines = "".join(" ".join(str(message).splitlines()) + "\n" for message in messages)
    write_atomically(path, lines.encode(errors="backslashreplace"))


def _refuse_foreign_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise AsrOracleError(f"{folder}: is a file; a label store needs a folder")
    for name in () if any(folder.glob("shard-*.safetensors")) else _NAMES:
        if (folder / name).exists():
            raise AsrOracleError(f"{folder}: not a label store, and its {name} would be lost")
    with suppress(DamagedFileError):
        read_record(folder / INDEX_NAME, (), "")  # refuses that of a newer release


def _jobs(expert: Expert, pool: Iterator[Any], how: object, most: float) -> Iterator[_Job]:
    for first in pool:
        utterances, stamps, total = [], [], 0.0
        for utterance in itertools.chain([first], pool):
            seconds, stamp = glance_at(utterance)
            utterances.append(utterance)
            stamps.append(stamp)
            if (total := total + max(seconds, 0.1)) >= most:
                break
        yield _Job(expert, utterances, total, digest(how, stamps))


def _label(
    job: _Job, folder: Path, number: int, labeller: Labeller, samples: bool, shard_seconds: float
) -> None:
    skipped: list[object] = []
    oracle, source = job.expert.oracle, job.expert.source
    rate = max(int(oracle.sample_rate), SAMPLE_RATE)
    waiting = pool_clips(job.utterances, skipped.append, rate, source)
    following = next(waiting, None)
    for part in itertools.count():
        clips, frames = list[Clip](), 0
        while following and frames * HOP_MS < 1000 * _LONGEST_SHARD * shard_seconds:
            clips.append(following)
            frames, following = frames + following.frames, next(waiting, None)
        held_out = clips[1::_HELD_OUT_EVERY]
        del clips[1::_HELD_OUT_EVERY]
        clips = list(filter(None, labeller.label(oracle, held_out + clips)))
        header = {"source": job.source, "frames": frames_in(clips), "held_out": len(held_out)}
        header |= {"last": not following, "skipped": [] if following else list(map(str, skipped))}
        store.write_shard(_shard_path(folder, number, part), clips, samples, header)
        if not following:
            return


def _fault(folder: Path, number: int, source: str) -> str | None:
    """Why a job has to be done: a warning, or "" if it was never finished."""
    try:
        if not (first := _shard_path(folder, number, 0)).exists():
            return ""
        if store.verify_shard(first)["source"] != source:
            return f"{folder}: the oracle, audio or settings have changed; labelling again"
        names = list(_finished_headers(folder, number, source))
        return None if names and all(store.verify_shard(folder / n) for n in names[1:]) else ""
    except DamagedFileError as error:
        return f"{str(error).rpartition('; ')[0]}; starting again"


def _finished_headers(folder: Path, number: int, source: str) -> dict[str, dict[str, Any]]:
    """The header of each of a job's shards, by name; none unless all are there and up to date."""
    headers: dict[str, dict[str, Any]] = {}
    with suppress(DamagedFileError):
        for path in (_shard_path(folder, number, part) for part in itertools.count()):
            with open_arrays(path, "") as (_, header):
                headers[path.name] = header
            if header["source"] != source or header["last"]:
                return headers if header["source"] == source else {}
    return {}


def _shard_path(folder: Path, number: int, part: int) -> Path:
    return folder / f"shard-{number:06d}-{part:03d}.safetensors"
