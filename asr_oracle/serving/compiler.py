"""Compiling what clients ask for, in other processes, so that it delays no other call.

Each runs in a lane. A lane that allows much CPU time has few places, which bounds the memory. When
costly grammars fill it, a newcomer tries a shorter lane at once, and waits only if it needs more.
"""

import asyncio
import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
import warnings
from collections import OrderedDict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from asr_oracle.decoding.request import Prepared
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.recognizer import Recognizer
from asr_oracle.serving.config import Question

MOST_SECONDS = 20.0
LANES = {0.3: 32, 2.0: 4, math.inf: 2}  # seconds of CPU time: places
MOST_KEPT = 64
_POLL_SECONDS = 0.02
_OUT_OF_TIME = 75  # an exit status


class Compiled(NamedTuple):
    prepared: Prepared
    warnings: tuple[str, ...]


@dataclass
class _Job:
    task: "asyncio.Task[Compiled | str]"  # a string is why the question was refused
    callers: int = 0


class Compiler:
    """Calls that ask the same question share one graph. Work that no call waits for is stopped."""

    def __init__(self, recognizer: Recognizer, most_seconds: float = MOST_SECONDS) -> None:
        self._recognizer, self._most_seconds = recognizer, most_seconds
        self._kept: OrderedDict[Question, Compiled | str] = OrderedDict()
        self._jobs: dict[Question, _Job] = {}
        self._lanes = [(seconds, asyncio.Semaphore(places)) for seconds, places in LANES.items()]
        # A thread outlasts its place by the time that its process takes to die.
        self._waiters = ThreadPoolExecutor(2 * sum(LANES.values()))
        # A plain fork would hold the sockets of all calls open.
        has_server = "forkserver" in multiprocessing.get_all_start_methods()
        self._context: Any = multiprocessing.get_context("forkserver" if has_server else "spawn")
        if has_server:
            forkserver.set_forkserver_preload(["asr_oracle.cli", __name__])

    def warm_up(self) -> None:
        """So that the first client with a config does not wait for Python to start."""
        if self._context.get_start_method() == "forkserver":
            forkserver.ensure_running()

    async def compile(self, question: Question) -> Compiled:
        outcome = self._kept.pop(question, None) or await self._shared(question)
        self._kept[question] = outcome
        if len(self._kept) > MOST_KEPT:
            self._kept.popitem(last=False)
        if isinstance(outcome, str):
            raise AsrOracleError(outcome)
        return outcome

    async def _shared(self, question: Question) -> Compiled | str:
        if question not in self._jobs:
            self._jobs[question] = _Job(asyncio.create_task(self._scheduled(question)))
        job = self._jobs[question]
        job.callers += 1
        try:
            return await asyncio.shield(job.task)
        except (OSError, EOFError) as error:  # the machine's state, so it may work the next time
            raise AsrOracleError(
                f"the grammar was not compiled within {self._most_seconds:g} s; make it smaller"
                if isinstance(error, TimeoutError)
                else "the process that compiles the grammar failed"
            ) from error
        finally:
            job.callers -= 1
            if not job.callers:
                job.task.cancel()
                del self._jobs[question]

    async def _scheduled(self, question: Question) -> Compiled | str:
        free = [at for at, (_, places) in enumerate(self._lanes) if not places.locked()]
        for cpu_seconds, places in self._lanes[max(free, default=0) :]:
            async with places:
                if outcome := await self._attempt(question, cpu_seconds):
                    return outcome
        raise TimeoutError

    async def _attempt(self, question: Question, cpu_seconds: float) -> Compiled | str | None:
        """None if it needs more than `cpu_seconds`."""
        loop, unwanted = asyncio.get_running_loop(), threading.Event()
        try:
            async with asyncio.timeout(self._most_seconds):
                arguments = question, cpu_seconds, unwanted
                return await loop.run_in_executor(self._waiters, self._in_a_process, *arguments)
        finally:
            unwanted.set()

    def _in_a_process(
        self, question: Question, cpu_seconds: float, unwanted: threading.Event
    ) -> Compiled | str | None:
        receiver, sender = self._context.Pipe(duplex=False)
        arguments = sender, self._recognizer, question, cpu_seconds
        process = self._context.Process(target=_compile_and_send, args=arguments, daemon=True)
        with receiver:
            with sender:
                process.start()
            try:
                while not unwanted.is_set():
                    if receiver.poll(_POLL_SECONDS):
                        return _Unpickler(BytesIO(receiver.recv_bytes()), self._recognizer).load()
            except (OSError, EOFError):
                process.join()
                if process.exitcode != _OUT_OF_TIME:
                    raise
            finally:
                process.kill()
                process.join()
        return None


def _compile_and_send(
    sender: Connection, recognizer: Recognizer, question: Question, cpu_seconds: float
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # calls in progress come first
    deadline = time.process_time() + cpu_seconds
    threading.Thread(target=_exit_at, args=(deadline,), daemon=True).start()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AsrOracleWarning)
            prepared = question.prepared_by(recognizer)
        ours = (str(each.message) for each in caught if each.category is AsrOracleWarning)
        _Pickler(packed := BytesIO(), recognizer).dump(Compiled(prepared, tuple(ours)))
        sender.send_bytes(packed.getvalue())
    except AsrOracleError as error:
        sender.send(str(error))
    except Exception as error:  # a traceback would put the client's text in the log
        sender.send(f"the config could not be used ({type(error).__name__})")


def _language_arrays(recognizer: Recognizer) -> Mapping[str, Any]:
    language_model = recognizer.model.language_model
    return language_model.arrays if language_model else {}


class _Pickler(pickle.Pickler):
    """Sends the language model by name, as a copy in each kept graph could be megabytes."""

    def __init__(self, file: BytesIO, recognizer: Recognizer) -> None:
        super().__init__(file)
        self._names = {id(array): name for name, array in _language_arrays(recognizer).items()}

    def persistent_id(self, part: Any) -> str | None:
        return self._names.get(id(part))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BytesIO, recognizer: Recognizer) -> None:
        super().__init__(file)
        self._arrays = _language_arrays(recognizer)

    def persistent_load(self, name: str) -> Any:
        return self._arrays[name]


def _exit_at(cpu_time: float) -> None:
    while time.process_time() < cpu_time:
        time.sleep(_POLL_SECONDS)
    os._exit(_OUT_OF_TIME)
