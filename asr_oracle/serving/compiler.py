"""Compiling what clients ask for, in other processes, so that it delays no other call."""

import asyncio
import multiprocessing
import os
import signal
import warnings
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from asr_oracle.decoding.request import Prepared
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.recognizer import Recognizer
from asr_oracle.serving.config import Question

MOST_SECONDS = 20.0
MOST_AT_ONCE = 8
MOST_KEPT = 64


class Compiled(NamedTuple):
    prepared: Prepared
    warnings: tuple[str, ...]


def _compile(recognizer: Recognizer, question: Question) -> Compiled:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AsrOracleWarning)
        prepared = question.prepared_by(recognizer)
    ours = (str(each.message) for each in caught if each.category is AsrOracleWarning)
    return Compiled(prepared, tuple(ours))


class Compiler:
    """Calls that ask the same question share one graph, and the wait for it."""

    def __init__(self, most_seconds: float = MOST_SECONDS) -> None:
        self._most_seconds = most_seconds
        self._kept: OrderedDict[tuple[Recognizer, Question], asyncio.Future[Compiled | str]]
        self._kept = OrderedDict()
        self._waiters = ThreadPoolExecutor(MOST_AT_ONCE)
        self._running: set[Any] = set()
        # A plain fork would hold the sockets of all calls open.
        has_server = "forkserver" in multiprocessing.get_all_start_methods()
        self._context: Any = multiprocessing.get_context("forkserver" if has_server else "spawn")
        if has_server:
            forkserver.set_forkserver_preload(["asr_oracle.cli", __name__])

    def warm_up(self) -> None:
        """So that the first client with a config does not wait for Python to start."""
        if self._context.get_start_method() == "forkserver":
            forkserver.ensure_running()

    async def compile(self, recognizer: Recognizer, question: Question) -> Compiled:
        key = recognizer, question
        if key not in self._kept:
            loop = asyncio.get_running_loop()
            self._kept[key] = loop.run_in_executor(self._waiters, self._in_a_process, *key)
            if len(self._kept) > MOST_KEPT:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        try:
            outcome = await asyncio.shield(self._kept[key])
        except (OSError, EOFError) as error:  # the machine's state, so it may work the next time
            self._kept.pop(key, None)
            raise AsrOracleError(
                f"the grammar was not compiled within {self._most_seconds:g} s; make it smaller"
                if isinstance(error, TimeoutError)
                else "the process that compiles the grammar failed"
            ) from error
        if isinstance(outcome, str):
            raise AsrOracleError(outcome)
        return outcome

    def close(self) -> None:
        self._waiters.shutdown(wait=False, cancel_futures=True)
        for process in list(self._running):
            process.kill()

    def _in_a_process(self, recognizer: Recognizer, question: Question) -> Compiled | str:
        receiver, sender = self._context.Pipe(duplex=False)
        arguments = sender, recognizer, question
        process = self._context.Process(target=_compile_and_send, args=arguments, daemon=True)
        with receiver:
            with sender:
                process.start()
            self._running.add(process)
            try:
                if not receiver.poll(self._most_seconds):
                    raise TimeoutError
                return receiver.recv()
            finally:
                self._running.discard(process)
                process.kill()
                process.join()


def _compile_and_send(sender: Connection, recognizer: Recognizer, question: Question) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # calls in progress come first
    try:
        sender.send(_compile(recognizer, question))
    except AsrOracleError as error:
        sender.send(str(error))
    except Exception as error:  # a traceback would put the client's text in the log
        sender.send(f"the config could not be used ({type(error).__name__})")
