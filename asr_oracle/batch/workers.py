"""Processes that each hold a Decoder, and give their results in order."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, TypeVar

from asr_oracle.errors import AsrOracleError

_Done = TypeVar("_Done")
_worker: tuple[Any, Any]  # a Decoder, and the event that says to stop


def in_processes(
    work: Callable[..., _Done],
    decoder: Any,
    tasks: Iterable[Any],
    jobs: int,
    most_waiting: int,
    start_method: str | None = None,
) -> Generator[_Done, None, None]:
    """`work(decoder, task, on_open)` for each task. `on_open` makes a recording stop with us."""
    context = multiprocessing.get_context(start_method)
    stop = context.Event()
    waiting: deque[Future[_Done]] = deque()
    with ProcessPoolExecutor(jobs, context, _start, (stop, decoder)) as pool:
        try:
            for task in tasks:
                waiting.append(pool.submit(_do, work, task))
                while waiting and (len(waiting) > most_waiting or waiting[0].done()):
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenProcessPool as error:
            raise AsrOracleError("a decoding process was killed; try fewer --jobs") from error
        finally:  # after Ctrl-C or a closed pipe, do not wait for the work under way
            stop.set()
            pool.shutdown(cancel_futures=True)


def _start(stop: Any, decoder: Any) -> None:
    def end_with_parent() -> None:  # a pool's workers would outlive a kill -9
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _worker = decoder, stop
    with warnings.catch_warnings(action="ignore"):  # the parent has warned of the grammar
        decoder.recognizer  # noqa: B018


def _do(work: Callable[..., _Done], task: Any) -> _Done:
    decoder, stop = _worker

    def check(_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt

    return work(decoder, task, lambda recording: recording.watchers.append(check))
