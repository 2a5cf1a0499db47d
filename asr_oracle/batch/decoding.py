"""Decoding a list of inputs, in order, in one process or several."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from asr_oracle.audio import Recording, open_audio
from asr_oracle.batch.inputs import Input
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.recognizer import Recognizer, load_model
from asr_oracle.transcript import Transcript

# A worker takes short files by the handful, as handing one over costs as much as decoding it.
_HANDFUL_FILES, _HANDFUL_BYTES = 32, 2_000_000
_HANDFULS_AHEAD = 8  # for each worker; bounds the results that wait for a slow file
_MOST_JOBS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more


@dataclass(frozen=True)
class Result:
    input: Input
    transcript: Transcript | None = None  # its times count from `input.start`
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class Decoder:
    """A model and its options, in a form that another process can be sent."""

    model: str
    options: dict[str, Any] = field(default_factory=dict)  # as `Recognizer.stream` takes them
    channel: int | str | None = None
    raw_rate: int | None = None
    raw_codec: str | None = None
    track: int | None = None

    @cached_property
    def recognizer(self) -> Recognizer:
        recognizer = load_model(self.model)
        recognizer.stream(SAMPLE_RATE, **self.options)  # a wrong option fails once, not each time
        return recognizer

    def decode(self, item: Input, on_open: Callable[[Recording], object] | None = None) -> Result:
        if item.error:
            return Result(item, error=item.error)
        recognizer = self.recognizer
        channel: Any = item.channel if self.channel is None else self.channel
        raw_rate, raw_codec = item.raw_rate or self.raw_rate, item.raw_codec or self.raw_codec
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AsrOracleWarning)
            try:
                with open_audio(
                    item.audio, raw_rate, raw_codec=raw_codec, track=self.track
                ) as recording:
                    recording.select(item.start, item.end)
                    if on_open:
                        on_open(recording)
                    transcript = recognizer.transcribe(recording, channel=channel, **self.options)
            except AsrOracleError as error:
                return Result(item, error=f"{item.origin}: {error}" if item.origin else str(error))
        return Result(item, transcript, warnings=tuple(str(each.message) for each in caught))


def decode_all(decoder: Decoder, inputs: Sequence[Input], jobs: int = 1) -> Iterator[Result]:
    jobs = min(jobs, len(inputs), _MOST_JOBS_ON_WINDOWS if sys.platform == "win32" else jobs)
    if jobs <= 1 or any(each.is_pipe for each in inputs):
        return (decoder.decode(each) for each in inputs)
    return _decode_in_processes(decoder, inputs, jobs)


def _decode_in_processes(decoder: Decoder, inputs: Sequence[Input], jobs: int) -> Iterator[Result]:
    import multiprocessing
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    stop = multiprocessing.Event()
    settings = tuple(getattr(decoder, each.name) for each in fields(decoder))
    waiting: deque[Future[list[Result]]] = deque()
    with ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(stop, settings)) as pool:
        try:
            for handful in _handfuls(inputs, min(_HANDFUL_FILES, len(inputs) // (4 * jobs))):
                waiting.append(pool.submit(_decode_handful, handful))
                while waiting and (len(waiting) > _HANDFULS_AHEAD * jobs or waiting[0].done()):
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        except BrokenProcessPool as error:
            raise AsrOracleError("a decoding process was killed; try fewer --jobs") from error
        finally:  # after Ctrl-C or a closed pipe, do not wait for the files under way
            stop.set()
            pool.shutdown(cancel_futures=True)


def _handfuls(inputs: Sequence[Input], most: int) -> Iterator[list[Input]]:
    handful, size = [], 0
    for item in inputs:
        handful.append(item)
        size += os.path.getsize(item.audio) if os.path.isfile(item.audio) else 0
        if len(handful) >= most or size >= _HANDFUL_BYTES:
            yield handful
            handful, size = [], 0
    if handful:
        yield handful


_worker: tuple[Decoder, Any]  # and the event that says to stop


def _start_worker(stop: Any, settings: tuple[Any, ...]) -> None:
    import multiprocessing
    import signal
    import threading

    def end_with_parent() -> None:  # a pool's workers would outlive a kill -9
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _worker = Decoder(*settings), stop
    with warnings.catch_warnings(action="ignore"):  # the parent has warned of the grammar
        _worker[0].recognizer  # noqa: B018


def _decode_handful(handful: list[Input]) -> list[Result]:
    decoder, stop = _worker

    def check(_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt

    return [decoder.decode(each, lambda opened: opened.watchers.append(check)) for each in handful]
