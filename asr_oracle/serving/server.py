"""One process's share of the calls: their connections, their limits and their end."""

import asyncio
import json
import logging
import math
import socket
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.protocol import State

from asr_oracle.errors import AsrOracleError
from asr_oracle.serving.access import Access
from asr_oracle.serving.call import Call
from asr_oracle.serving.compiler import Compiled, Compiler
from asr_oracle.serving.config import Question
from asr_oracle.serving.replies import refusal
from asr_oracle.serving.service import Service

MAX_MESSAGE_BYTES = 2**20
BACKLOG = 1024
_HANDSHAKE_SECONDS = 10
_CLOSING_SECONDS = 2
_HANG_UP_SECONDS = 0.1  # between looks at a call that waits for its grammar
_IDLE_SECONDS_WHEN_STOPPING = 5
_UNREAD_BYTES = 2**16  # of replies; the kernel would hold megabytes for each call
_SPARE_CONNECTIONS = 256  # for handshakes and health checks

log = logging.getLogger(__name__)
_library_log = logging.Logger("websockets", logging.CRITICAL)  # it would quote tokens and messages


@dataclass(frozen=True)
class Limits:
    max_calls: int
    idle_timeout: float
    grace: float  # seconds that calls may go on for, once the server is told to stop


@dataclass(eq=False)
class _Watch:
    """One sweep looks at all of these, which costs less than a timer for each message."""

    timeout: asyncio.Timeout
    last_active: float


class _Connection(ServerConnection, asyncio.BufferedProtocol):
    """Reads a little at a time. asyncio would read 256 KB, all parsed while other calls wait."""

    _buffer = memoryview(bytearray(8192))

    def __init__(self, *arguments: Any, everyone: set["_Connection"], most: int, **options: Any):
        super().__init__(*arguments, **options)
        self._everyone, self._most = everyone, most

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._everyone.add(self)
        if len(self._everyone) > self._most:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        super().connection_lost(exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._buffer[:nbytes]))


class Server:
    def __init__(self, service: Service, access: Access, limits: Limits) -> None:
        self._service, self._access, self._limits = service, access, limits
        self._compiler = Compiler(service.recognizer)
        self._watches: set[_Watch] = set()
        self._connections: set[_Connection] = set()
        self._last_moment: float | None = None

    def stop(self, at_once: bool = False) -> None:
        """Take no more calls, and give those in progress their time to end."""
        if at_once or self._last_moment is None:
            self._last_moment = time.monotonic() + (0 if at_once else self._limits.grace)

    async def run(self, listener: socket.socket) -> None:
        most = self._limits.max_calls + _SPARE_CONNECTIONS
        connection: Any = partial(_Connection, everyone=self._connections, most=most)
        server = await serve(
            self._take_call,
            sock=listener,
            backlog=BACKLOG,
            ssl=self._access.tls,
            create_connection=connection,
            process_request=self._screen,
            compression=None,
            # Asterisk and FreeSWITCH read only while they send audio, so they would miss a ping.
            ping_interval=None,
            open_timeout=_HANDSHAKE_SECONDS,
            close_timeout=_CLOSING_SECONDS,
            max_size=MAX_MESSAGE_BYTES,
            max_queue=2,
            server_header=None,
            logger=_library_log,
        )
        self._compiler.warm_up()
        while self._last_moment is None:
            await self._sweep(self._limits.idle_timeout)
        server.close(close_connections=False)
        while self._watches:
            is_late = time.monotonic() >= self._last_moment
            patience = min(self._limits.idle_timeout, _IDLE_SECONDS_WHEN_STOPPING)
            await self._sweep(-math.inf if is_late else patience)
        for each in list(self._connections):
            each.transport.abort()

    async def _sweep(self, idle_timeout: float) -> None:
        now = time.monotonic()
        for watch in self._watches:
            if now - watch.last_active >= idle_timeout and watch.timeout.when() is None:
                with suppress(RuntimeError):  # the call is already saying goodbye
                    watch.timeout.reschedule(0)
        await asyncio.sleep(0.2)

    def _screen(self, connection: ServerConnection, request: Request) -> Response | None:
        is_full = len(self._watches) >= self._limits.max_calls
        if request.path.partition("?")[0] in ("/health", "/healthz"):
            health = {"status": "full" if is_full else "ok", "calls": len(self._watches)}
            response = connection.respond(HTTPStatus.OK, json.dumps(health) + "\n")
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = "application/json"
            return response
        refused = self._access.refusal(request)
        if is_full and not refused:
            refused = HTTPStatus.SERVICE_UNAVAILABLE, "the server is full; see serve --max-calls"
        if refused:
            log.info("refused %s: %s", _peer(connection), refused[1])
            return connection.respond(refused[0], refused[1] + "\n")
        return None

    async def _take_call(self, connection: ServerConnection) -> None:
        call, began = Call(self._service, partial(self._compile, connection)), time.monotonic()
        watch = _Watch(asyncio.timeout(None), began)
        self._watches.add(watch)
        peer = _peer(connection)
        try:
            own = connection.transport.get_extra_info("socket")
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            own.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _UNREAD_BYTES)
            last_reply, code, cause = await self._converse(connection, call, watch)
            async with asyncio.timeout(_CLOSING_SECONDS):
                await connection.send(last_reply)
                await connection.close(code, cause)
        except (ConnectionClosed, OSError):
            cause = "the connection was closed"
        finally:
            connection.transport.abort()
            self._watches.discard(watch)
        seconds, results = time.monotonic() - began, call.replies.records.results
        log.info("call from %s: %.1f s, %d results, %s", peer, seconds, results, cause)

    async def _compile(self, connection: ServerConnection, question: Question) -> Compiled:
        """Raises ConnectionClosed, and stops the work, if the caller hangs up."""
        work, line = asyncio.create_task(self._compiler.compile(question)), connection.transport
        try:
            while not (await asyncio.wait([work], timeout=_HANG_UP_SECONDS))[0]:
                # A hang-up behind audio that waits to be read shows only when a write fails.
                is_hidden = not (line.is_reading() or line.get_write_buffer_size())
                if connection.state is not State.OPEN or is_hidden:
                    await connection.pong()
            return work.result()
        finally:
            if not (work.cancel() or work.cancelled()):
                work.exception()  # or else asyncio would log it, with the client's text

    async def _converse(
        self, connection: ServerConnection, call: Call, watch: _Watch
    ) -> tuple[str, CloseCode, str]:
        """The last reply, and why it is the last. The cause is logged, so it quotes no client."""
        try:
            async with watch.timeout:
                while True:
                    message = await connection.recv()
                    watch.last_active = math.inf  # a call that waits for us is not idle
                    reply = await call.answer(message)
                    watch.last_active = time.monotonic()
                    if reply:
                        if call.has_ended:
                            return reply, CloseCode.NORMAL_CLOSURE, "end of audio"
                        if connection.transport.get_write_buffer_size():
                            await connection.send(reply)  # which waits for a slow reader
                        else:
                            broadcast([connection], reply)  # the same, with less work
        except TimeoutError:
            cause = "idle for too long" if self._last_moment is None else "the server is stopping"
            try:
                return call.finish(), CloseCode.GOING_AWAY, cause
            except AsrOracleError as error:
                return refusal(str(error)), CloseCode.GOING_AWAY, cause
        except AsrOracleError as error:
            return refusal(str(error)), CloseCode.POLICY_VIOLATION, "a message was refused"
        except ConnectionClosed:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            log.error(
                "a call failed: %s in %s of %s", type(error).__name__, place.name, place.filename
            )
            return refusal("the server failed"), CloseCode.INTERNAL_ERROR, "the server failed"


def _peer(connection: ServerConnection) -> str:
    return (connection.remote_address or ["an unknown address"])[0]
