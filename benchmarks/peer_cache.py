"""What a peer heard in each clip and what that cost, kept on disk because peers are slow."""

import json
import multiprocessing
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from peer_systems import DICTATION, DIGITS, PEERS, RATE

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.files.atomic import write_atomically


@dataclass(frozen=True)
class Heard:
    text: str
    audio_seconds: float
    cpu_seconds: float
    model_bytes: int


def heard_by(peer: str, task: str, utterances: Sequence[Utterance], cache: Path) -> list[Heard]:
    """Runs the peer, in a process of its own, on the clips that the cache folder lacks."""
    task_name = task if task in (DICTATION, DIGITS) else f"grammar-{zlib.crc32(task.encode()):x}"
    path = cache / f"{peer} {task_name}.json".lower().replace(" ", "-")
    known = _read(path)
    if missing := [each for each in utterances if _key(each) not in known]:
        cache.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(_run, peer, task, missing, path).result()
        known = _read(path)
    return [Heard(**known[_key(each)]) for each in utterances]


def _key(utterance: Utterance) -> str:
    """The same wherever the corpora lie."""
    return "/".join(utterance.audio.parts[-3:]) + f" {utterance.start:g}"


def _read(path: Path) -> dict[str, dict]:
    return json.loads(path.read_text()) if path.exists() else {}


def _run(peer: str, task: str, utterances: Sequence[Utterance], path: Path) -> None:
    known, system = _read(path), PEERS[peer](task)
    system(read_clip(utterances[0], RATE)[:RATE])  # a first call is slow
    for utterance in progress(utterances, description=peer):
        clip = read_clip(utterance, RATE)
        started = time.process_time()
        text = system(clip)
        spent = time.process_time() - started
        heard = Heard(text, len(clip) / RATE, spent, system.model_bytes)
        known[_key(utterance)] = asdict(heard)
        write_atomically(path, json.dumps(known, indent=0))
